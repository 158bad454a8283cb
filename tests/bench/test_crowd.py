"""The bench as a library, against the real stack."""

import asyncio
from collections import Counter

import pytest

from cardclash import Client, Mode
from cardclash_bench import BenchError, Crowd, Load, Record, Window, measure
from cardclash_bench.load import Transport
from cardclash_bench.page.calls import Calls
from cardclash_bench.page.habits import Current
from cardclash_bench.page.tab import Tab
from cardclash_engine.game import MadeBy
from cardclash_engine.table.events import Moved
from cardclash_log import codec
from cardclash_proto.log.v1.log_pb2 import Append
from tests.support.stack import Stack

# A loss leaves a player unable to pay again.
SETTINGS = {
    "welcome_grant": 100,
    "reveal_pause_s": 0,
    "bot_pause_s": 0,
    "commit_linger_s": 0,
    "batch_interval_s": 0.01,
    "turn_s": 60,
    "house_wait_s": 600,
}


@pytest.fixture(scope="module")
def stack():
    with Stack(SETTINGS, replicas={"gateway": 2}) as stack:
        yield stack
        stack.assert_books_balance()


@pytest.fixture
def gateways(stack):
    return [gateway.grpc for gateway in stack.processes("gateway")]


def stored_events(stack, match_id):
    rows = stack.admin_sql(
        "SELECT events FROM match.log WHERE match_id = %s ORDER BY seq", match_id
    )
    return [event for row in rows for event in Append.FromString(row.events).events]


async def test_players_without_coins_are_replaced(gateways):
    async with Crowd(gateways, Load(1), record=Record()) as crowd:
        crowd.start(4)
        await crowd.finished()
    assert (crowd.tally.completed, crowd.tally.errors) == (4, 0)
    assert len(crowd.record.player_ids) > 2


async def test_a_page_plays_though_the_answer_to_its_join_never_comes(stack, monkeypatch):
    call = Calls.call

    async def losing_the_answer(calls, name, **fields):
        answer = await call(calls, name, **fields)
        return await asyncio.Event().wait() if name == "JoinQueue" else answer

    monkeypatch.setattr(Calls, "call", losing_the_answer)
    web = stack.web.removeprefix("http://")
    async with Crowd([web], Load(1, transport=Transport.WEBSOCKET)) as crowd:
        crowd.start(1)
        await asyncio.wait_for(crowd.finished(), SETTINGS["turn_s"])
    assert (crowd.tally.completed, crowd.tally.errors) == (1, 0)


async def test_a_page_is_sent_to_another_gateway_when_its_own_falls_silent(stack, monkeypatch):
    sites = [gateway.web.removeprefix("http://") for gateway in stack.processes("gateway")]
    tab = Tab(Calls(sites, None, Current(), Counter()), Current(), on_socket=True)
    monkeypatch.setattr(Current, "reconnect_s", lambda *_: 0)
    monkeypatch.setattr("cardclash_bench.page.tab._SILENCE_S", 2)
    async with asyncio.timeout(SETTINGS["turn_s"]):
        await tab.sign_in()
        await tab.until(lambda: tab.is_connected)
        with stack.frozen("gateway", 1):
            await tab.until(lambda: not tab.is_connected)
            await tab.until(lambda: tab.is_connected)
    await tab.close()


async def test_a_player_left_without_a_partner_just_stops(gateways):
    async with Crowd(gateways, Load(1)) as crowd, Client(gateways) as stranger:
        await stranger.account.sign_in_as_guest()
        ticket = await stranger.join_queue(Mode.REVEALED, fee=100)
        crowd.start(1)
        await (await ticket.match()).leave()
        await crowd.finished()
    assert (crowd.tally.forfeits, crowd.tally.ended, crowd.tally.errors) == (1, 1, 0)


async def test_a_steady_window_counts_only_what_ends_in_it(stack, gateways):
    async with Crowd(gateways, Load(4, think_s=(0.005, 0.02))) as crowd:
        report = await measure(crowd, Window(4, warm_up=4, steady=True), stack)
    assert 4 <= report.completed <= crowd.tally.completed - 4
    assert (report.errors, report.gave_up) == (0, None)
    assert stack.admin_sql("SELECT * FROM match.live") == []


async def test_a_fee_that_new_accounts_cannot_pay_is_named(gateways):
    for fee, cause in ((500, "a new account has 100 coins"), (7, "the server's fees are 100")):
        with pytest.raises(BenchError, match=cause):
            async with Crowd(gateways, Load(1, fee=fee)):
                pass


async def test_the_record_matches_the_logs_through_the_loss_of_a_gateway(stack, gateways):
    load = Load(4, modes=tuple(Mode), think_s=(0, 0.02), verify=True)
    async with Crowd(gateways, load, record=Record()) as crowd:
        crowd.start()
        await crowd.until_ended(1)
        await asyncio.to_thread(stack.kill, "gateway")
        await crowd.until_ended(crowd.tally.ended + 4)
        await crowd.stop()
    tally, record = crowd.tally, crowd.record
    assert (tally.error_messages, tally.forfeits, tally.picks_lost_to_clock) == ({}, 0, 0)
    assert len({seen.match_id for seen in record.endings}) == tally.ended
    assert len(record.settlements) == len(record.endings)
    logged = {
        (match_id, event.seat, event.turn, event.move)
        for match_id in {seen.match_id for seen in record.endings}
        for _, event in codec.decode_all(stored_events(stack, match_id))
        if isinstance(event, Moved) and event.made_by is MadeBy.PLAYER
    }
    assert set(record.moves) <= logged
    # Only a match's last moves can count and yet be answered with MATCH_OVER, when repeated.
    assert len(logged) - len(record.moves) <= len(record.endings)
