"""What a collector receives from the real stack, with everything sampled."""

import asyncio
import json
import os
import signal
from urllib.parse import urlsplit

import pytest

from cardclash_proto.v1.errors_pb2 import ERROR_REASON_NO_SUCH_CARD
from cardclash_runtime.bus.subjects import SERVICES
from cardclash_runtime.ids import new_id
from tests.e2e.conftest import PATIENT
from tests.support.collector import Collector
from tests.support.players import Crowd, deal, eventually, form, outcome, play_turn
from tests.support.services import set_balance
from tests.support.stack import Stack
from tests.web import wire
from tests.web.sockets import Attached

# Loopback is a proxy here, so that a header can make a caller a stranger.
SETTINGS = PATIENT | {"trusted_proxies": "127.0.0.1", "traced_calls_per_second": 10_000}
STRANGER = ("x-forwarded-for", "203.0.113.7")


@pytest.fixture(scope="module")
def collector():
    with Collector("grpc") as collector:
        yield collector


@pytest.fixture(scope="module")
def stack(collector):
    options = {"service_name": "arena", "resource_attributes": "deployment.environment.name=test"}
    waits = {"bsp_schedule_delay": 50, "exporter_otlp_timeout": 100_000}
    with collector.exported(**waits, **options), Stack(SETTINGS) as stack:
        yield stack


@pytest.fixture
async def crowd(stack):
    async with Crowd(stack) as crowd:
        yield crowd


async def until(probe):
    async def ask():
        return probe()

    return await eventually(ask)


async def span(collector, **wanted):
    return (await until(lambda: collector.spans(**wanted)))[0]


async def trace_of(collector, match_id, *names):
    """Its spans, once it has one root, the spans in `names`, and every span's parent."""
    trace = (await span(collector, name="match", match=match_id)).trace

    def whole():
        spans = collector.spans(trace=trace)
        has_parents = {s.parent for s in spans} <= {s.id for s in spans} | {""}
        return has_parents and set(names) <= {s.name for s in spans} and spans

    spans = await until(whole)
    [root] = [s for s in spans if not s.parent]
    return root, spans


def lines(stack, service, **wanted):
    found = (json.loads(line) for line in stack.log(service).splitlines() if line.endswith("}"))
    return [line for line in found if line.items() >= wanted.items()]


async def forfeit(winner, loser):
    await play_turn(winner, loser)
    await loser.Leave(match_id=loser.match_id)
    await winner.feed.ending()


async def test_one_trace_leads_from_join_to_the_payout_across_a_change_of_matchmaker(
    crowd, stack, collector
):
    first, second = await crowd.guests(2)
    await first.JoinQueue(format=form(101))
    await asyncio.to_thread(stack.restart, "matchmaker", number=signal.SIGTERM)
    await second.JoinQueue(format=form(101))
    await deal(first, second)
    await asyncio.gather(first.play_out(), second.play_out())

    steps = "open pot", "start match", "LockIn", "commit", "settle pot", "free players", "queue"
    root, spans = await trace_of(collector, first.match_id, *steps)
    assert (root.service, root.name, root.player) == ("gateway", "JoinQueue", first.id)
    assert {s.resource["service.name"] for s in spans} == {f"arena-{name}" for name in SERVICES}
    assert root.resource["deployment.environment.name"] == "test"
    matchmakers = {s.resource["service.instance.id"] for s in spans if s.service == "matchmaker"}
    assert len(matchmakers) == 2
    start = {s.name: s.start for s in sorted(spans, key=lambda s: -s.start)}
    in_order = "JoinQueue", "open pot", "start match", "LockIn", "settle pot"
    assert sorted(in_order, key=start.get) == list(in_order)
    payout = await span(collector, trace=root.trace, name="settle pot", failed=False)
    assert (payout.service, payout.attributes["cardclash.refunded"]) == ("wallet", False)

    joined = await span(collector, name="JoinQueue", service="gateway", player=second.id)
    assert joined.trace != root.trace
    there = await span(collector, name="queue", trace=joined.trace)
    back = await span(collector, name="queue", trace=root.trace, player=second.id)
    assert (there.links, back.links) == ([(root.trace, root.id)], [(joined.trace, joined.id)])
    for service in SERVICES:
        found = await until(lambda: lines(stack, service, match_id=first.match_id))  # noqa: B023
        assert {line["trace_id"] for line in found} == {root.trace}


async def test_a_lobbys_match_is_in_its_hosts_trace_and_its_guests_call_links_to_it(
    crowd, collector
):
    host, guest = await crowd.guests(2)
    lobby = (await host.CreateLobby(format=form(100))).lobby
    await guest.JoinLobby(code=lobby.code, fee=100)
    await forfeit(*await deal(host, guest))

    root, _ = await trace_of(collector, host.match_id, "open pot", "settle pot")
    assert (root.name, root.player) == ("CreateLobby", host.id)
    joined = await span(collector, name="JoinLobby", player=guest.id)
    assert joined.links == [(root.trace, root.id)]


async def test_a_refused_pot_and_the_house_match_after_it_stay_in_the_joins_trace(
    crowd, stack, collector
):
    player, poor = await crowd.guests(2)
    await poor.JoinQueue(format=form(102))
    await set_balance(stack, poor, 0)
    ticket = (await player.JoinQueue(format=form(102))).ticket
    refused = await span(collector, name="queue", player=poor.id)
    undone = await span(collector, name="undo pairing", match=refused.match)
    oldest = await span(collector, trace=undone.trace, parent="")
    assert oldest.player == poor.id
    joined = await span(collector, name="JoinQueue", player=player.id)
    assert joined.links == ([(oldest.trace, oldest.id)] if ticket.match_id else [])

    stack.admin_sql("UPDATE matchmaker.tickets SET house_at = now() WHERE id = %s", ticket.id)
    await deal(player)
    await player.Leave(match_id=player.match_id)
    root, _ = await trace_of(collector, player.match_id, "settle pot")
    assert (root.name, root.player) == ("JoinQueue", player.id)
    assert (await span(collector, name="match", trace=root.trace)).attributes["cardclash.bots"] == 1


async def test_practice_has_a_trace_without_the_wallet(crowd, collector):
    player = await crowd.guest()
    await player.StartPractice(format=form())
    await deal(player)
    await player.play_out()

    root, spans = await trace_of(collector, player.match_id, "start match", "free players")
    assert root.name == "StartPractice"
    assert "wallet" not in {s.service for s in spans}


def send_on_socket(stack, player, **command):
    with Attached(on_the_web(stack, player)) as socket:
        socket.send(id=1, **command)
        return socket.answers(1)[0]


def on_the_web(stack, player):
    session = {"accessToken": player.session.access_token, "profile": {"player": {"id": player.id}}}
    return wire.Player(stack.web, session=session)


async def lock_in(stack, player, way, clash, slot):
    """Whether it was taken."""
    pick = {"match_id": player.match_id, "clash": clash, "slot": slot}
    if way == "grpc":
        return await outcome(player.LockIn(**pick)) == "OK"
    if way == "http":
        try:
            await asyncio.to_thread(on_the_web(stack, player).call, "Play.LockIn", **pick)
        except wire.Refused:
            return False
        return True
    if way == "websocket":
        answer = await asyncio.to_thread(send_on_socket, stack, player, lock_in=pick)
    else:
        answer = await (await player.watch(attach=True)).send(lock_in=pick)
    assert answer.error.reason in (0, ERROR_REASON_NO_SUCH_CARD)
    return not answer.HasField("error")


@pytest.mark.parametrize("way", ["grpc", "grpc stream", "websocket", "http"])
async def test_a_picks_time_is_split_and_a_refusal_is_logged_with_its_player_and_match(
    crowd, stack, collector, way
):
    player, other = await crowd.quick_match(103)
    assert await lock_in(stack, player, way, clash=1, slot=0)

    pick = await span(collector, name="LockIn", player=player.id)
    gateway = await span(collector, name="gateway", parent=pick.id)
    bus = await span(collector, name="bus", parent=pick.id)
    commit = await span(collector, name="commit", parent=bus.id, service="match")
    assert pick.attributes["cardclash.transport"] == way.split()[0]
    assert pick.start == gateway.start < gateway.end == bus.start < commit.start
    assert commit.start < commit.end < bus.end == pick.end
    assert 0 < commit.attributes["cardclash.commit.statement_ms"] * 1e6 < commit.end - commit.start

    assert not await lock_in(stack, other, way, clash=1, slot=99)
    [line] = lines(stack, "gateway", event="call refused", player_id=other.id)
    assert line.items() >= {"method": "LockIn", "reason": "NO_SUCH_CARD"}.items()
    assert (line["match_id"], line["trace_id"]) == (other.match_id, pick.trace)
    refused = await span(collector, name="LockIn", player=other.id)
    assert refused.attributes["cardclash.refusal"] == "REFUSED"
    await other.Leave(match_id=other.match_id)


async def test_a_refused_calls_line_has_its_trace_and_no_text_in_place_of_a_match(
    crowd, stack, collector
):
    player = await crowd.guest()
    assert await outcome(player.GetMatch(match_id="my password")) == "INVALID_REQUEST"

    call = await span(collector, name="GetMatch", player=player.id)
    [line] = lines(stack, "gateway", event="call refused", player_id=player.id)
    assert (line["trace_id"], line.get("match_id"), call.match) == (call.trace, None, None)
    assert (call.attributes["cardclash.refusal"], call.failed) == ("INVALID_REQUEST", False)


async def test_a_traceparent_is_continued_only_for_the_operators_own_callers(crowd, collector):
    def parent():
        place = os.urandom(16).hex(), os.urandom(8).hex()
        return place, ("traceparent", "00-{}-{}-01".format(*place))

    (ours, header), (theirs, strangers_header) = parent(), parent()
    own = await crowd.guest(headers=[header])
    stranger = await crowd.guest(headers=[strangers_header, STRANGER])
    for player in (own, stranger):
        await player.GetBalance()
    await own.CreateLobby(format=form(0))

    continued = await span(collector, name="GetBalance", player=own.id)
    assert (continued.trace, continued.parent) == ours
    assert (await span(collector, parent=continued.id, service="wallet")).trace == ours[0]
    linked = await span(collector, name="GetBalance", player=stranger.id)
    shared = await span(collector, name="CreateLobby", player=own.id)
    assert [(s.parent, s.links) for s in (linked, shared)] == [("", [theirs]), ("", [ours])]
    assert collector.spans(trace=theirs[0]) == []


async def test_a_command_for_somebody_elses_match_adds_nothing_to_its_trace(crowd, collector):
    players, stranger = await crowd.quick_match(104), await crowd.guest()
    match_id = players[0].match_id
    assert await outcome(stranger.Leave(match_id=match_id)) == "NO_SUCH_MATCH"
    await forfeit(*players)

    _, spans = await trace_of(collector, match_id, "Leave")
    assert stranger.id not in {s.player for s in spans}


async def test_a_match_is_played_and_paid_while_the_collector_hangs(crowd, collector):
    collector.answers.clear()
    try:
        players = await crowd.quick_match(106)
        await asyncio.gather(*(player.play_out() for player in players))
        await players[0].feed.settlement()
    finally:
        collector.answers.set()
    await trace_of(collector, players[0].match_id, "settle pot")


async def test_a_stopped_workers_match_ends_its_trace_with_the_refund(crowd, stack, collector):
    player, _ = await crowd.quick_match(105)
    await asyncio.to_thread(stack.restart, "match", number=signal.SIGINT)

    await trace_of(collector, player.match_id, "settle pot")
    refund = (await span(collector, name="settle pot", match=player.match_id)).attributes
    assert (refund["cardclash.refunded"], refund["cardclash.ending"]) == (True, "server_restarted")


ATTRIBUTES = {
    *("player_id", "match_id", "transport", "refusal", "game", "mode", "kind", "fee", "bots"),
    *("ending", "refunded", "commit.matches", "commit.statement_ms"),
}


async def test_no_span_holds_a_secret(crowd, stack, collector):
    password, entropy, request_id = f"secret {new_id()}", os.urandom(16), new_id()
    host = await crowd.guest(headers=[("x-request-id", request_id), ("tracestate", request_id)])
    guest = await crowd.guest("Zebedee")
    registered = (await host.Register(username="hostess", password=password)).session
    await outcome(crowd.device().LogIn(username="hostess", password=password + "?"))
    host.session = registered

    lobby = (await host.CreateLobby(format=form(100))).lobby
    await outcome(guest.JoinLobby(code=lobby.code, fee=101))
    await guest.JoinLobby(code=lobby.link, fee=100)
    for player in (host, guest):
        await player.new_match()
        await player.Ready(match_id=player.match_id, entropy=entropy)
    for player in (host, guest):
        await player.feed.turn(1)
    await host.Highlight(match_id=host.match_id, clash=1, slot=2)
    await forfeit(host, guest)
    _, spans = await trace_of(collector, host.match_id, "settle pot", "Leave")
    await span(collector, name="LogIn")

    seed = host.feed.state.proof.seed
    urls = [url(name) for name in SERVICES for url in (stack.database_url, stack.nats_url)]
    texts = [password, lobby.code, request_id, "hostess", "Zebedee", "postgresql:", "nats:"]
    texts += [urlsplit(url).password for url in urls] + [seed.hex(), entropy.hex()]
    texts += [
        token for p in (host, guest) for token in (p.session.access_token, p.session.refresh_token)
    ]
    secrets = [seed, entropy, *(text.encode() for text in texts)]
    raw = b"".join(collector.bodies)
    assert host.match_id.encode() in raw
    assert [secret for secret in secrets if secret in raw] == []
    # A card or a slot is too short to search for. So no attribute may exist that could hold one.
    names = {name.removeprefix("cardclash.") for s in collector.spans() for name in s.attributes}
    assert names <= ATTRIBUTES | {"messaging.batch.message_count"}
    assert "Highlight" not in {s.name for s in spans}
