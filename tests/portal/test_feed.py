"""The feed and its webhooks, as a portal reaches them. The log of matches runs unsealed."""

import asyncio
import json
import random
import re
import signal
import threading
from contextlib import aclosing, closing
from http.client import HTTPConnection

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from cardclash import AuthenticationError, InvalidRequestError, RefusedError
from cardclash.portal import Portal
from cardclash_gateway.feed.readers import MAX_READS_EACH
from cardclash_log.feed import event_json
from cardclash_proto.v1.feed_pb2 import FeedRequest
from cardclash_proto.v1.portal_pb2_grpc import PortalServiceStub
from cardclash_runtime.ids import new_id, now_ms
from cardclash_seal.checkpoints import Log
from cardclash_seal.cursors import Cursor
from tests.audit.running import Commands
from tests.portal.receiver import receiving
from tests.seal import forging
from tests.seal.restoring import restore
from tests.stack.commands import cardclash as run_command
from tests.support.bulk import Loader, usual_pool
from tests.support.operator import metric, operator_of
from tests.support.players import WAIT_S, Crowd, eventually, refused
from tests.support.stack import Stack

MATCHES, LEDGER = "SEALED_LOG_MATCHES", "SEALED_LOG_LEDGER"
SCHEMAS = {"matches": "match", "ledger": "wallet"}
OLD_MATCHES = 60
TRANSFERS = "SELECT DISTINCT transfer_id FROM wallet.ledger"


@pytest.fixture(scope="module")
def stack():
    with Stack({"reveal_pause_s": 0, "match_seal_keys": ""}, replicas={"gateway": 2}) as stack:
        with Loader(stack.admin_database_url) as loader:
            loader.store_many(OLD_MATCHES, usual_pool(2), players=4)
        yield stack


@pytest.fixture(scope="module")
def cardclash(stack):
    return Commands(data_dir=stack.data_dir)


@pytest.fixture
async def crowd(stack):
    async with Crowd(stack) as crowd:
        yield crowd


@pytest.fixture
async def operator(crowd):
    return operator_of(crowd)


@pytest.fixture
async def key(operator):
    return await operator.CreateKey(name=f"k{new_id()[-12:]}", scopes=["SCOPE_FEED", "SCOPE_COINS"])


@pytest.fixture
async def portal(stack, key):
    async with Portal([g.grpc for g in stack.processes("gateway")], key.token) as portal:
        yield portal


@pytest.fixture
def receiver(stack):
    with receiving() as receiver:
        yield receiver
        stack.admin_sql("DELETE FROM gateway.webhooks")


async def until(condition):
    return await eventually(lambda: asyncio.to_thread(condition))


async def sealed(stack, log):
    """The ids in the log's order, once none waits to be sealed."""
    schema = SCHEMAS[log]
    await until(lambda: not stack.admin_sql(f"SELECT id FROM {schema}.seal_queue"))
    keys = f"SELECT key FROM {schema}.seal_leaves WHERE key IS NOT NULL ORDER BY position"
    return [key for (key,) in stack.admin_sql(keys)]


async def read(portal, log, after=""):
    return [event_json(event) async for event in portal.feed(log, after=after)]


def ids(events):
    return [str(event.get("transfer_id") or event["match_id"]) for event in events]


async def test_the_command_gives_every_match_and_transfer_in_order(stack, crowd, key, portal):
    players = await crowd.quick_match(100)
    await asyncio.gather(*(player.play_out() for player in players))
    await portal.credit(players[0].id, 500, order_id="order#1042")
    await asyncio.to_thread(stack.assert_books_balance)
    order = {log: await sealed(stack, log) for log in SCHEMAS}

    def feed(*options):
        done = run_command("audit", "feed", *options, server=stack.grpc, token=key.token)
        assert (done.returncode, done.stderr) == (0, "")
        return [json.loads(line) for line in done.stdout.splitlines()]

    matches = await asyncio.to_thread(feed, "--log", "matches")
    assert ids(matches) == order["matches"] and len(matches) == OLD_MATCHES + 1
    [told] = (await players[0].ListMatches()).matches
    match = matches[-1]
    assert (match["match_id"], match["fee"], match["turns"]) == (told.id, 100, told.turns)
    assert (match["game"], match["mode"]) == ("GAME_CARD_CLASH", "MODE_REVEALED")
    assert match["ending"] in ("END_REASON_WON", "END_REASON_DRAWN")
    assert [(seat["player_id"], seat["score"], seat["coins"]) for seat in match["seats"]] == [
        (player.id, total, seat.coins)
        for player, total, seat in zip(told.players, told.totals, told.ending.seats, strict=True)
    ]

    transfers = await read(portal, "ledger")
    assert ids(transfers) == order["ledger"] and len(transfers) > 100
    copy = [(t["transfer_id"], e["account"], e["amount"]) for t in transfers for e in t["entries"]]
    assert sorted(copy) == sorted(
        stack.sql("SELECT transfer_id, account, amount FROM wallet.ledger")
    )
    assert [t["order_id"] for t in transfers if "order_id" in t] == ["order#1042"]
    after = transfers[9]["cursor"]
    assert await asyncio.to_thread(feed, "--log", "ledger", "--after", after) == transfers[10:]


async def test_plain_http_reads_pages_of_any_size_and_leaves_one_line_in_the_record(
    stack, key, operator
):
    order, events, page = await sealed(stack, "ledger"), [], {"cursor": "", "behind": 1}
    limits = random.Random(1)
    while "behind" in page:
        body = {"log": LEDGER, "after": page["cursor"], "limit": limits.choice([1, 2, 33, 10**9])}
        headers = {"authorization": f"Bearer {key.token}", "content-type": "application/json"}
        with closing(HTTPConnection(stack.web.removeprefix("http://"), timeout=WAIT_S)) as web:
            web.request("POST", "/cardclash.v1.PortalService/ReadFeed", json.dumps(body), headers)
            page = json.load(web.getresponse())
        assert len(page.get("events", ())) <= min(body["limit"], 100)
        events += page.get("events", ())
    assert [event["transfer"]["transferId"] for event in events] == order
    calls = (await operator.ListAdminCalls(method="ReadFeed")).calls
    assert [call.caller for call in calls] == [f"key:{key.key.name}"]


async def test_a_wrong_cursor_is_refused_with_its_cause(portal):
    [first, *_] = await read(portal, "matches")
    with pytest.raises(InvalidRequestError, match="'41' is not a cursor"):
        await read(portal, "matches", "41")
    with pytest.raises(InvalidRequestError, match="a cursor of the log `matches`"):
        await read(portal, "ledger", first["cursor"])
    with pytest.raises(RefusedError, match="another server's"):
        await read(portal, "matches", f"matches-{'0' * 16}-2-{'0' * 16}")
    assert await read(portal, "matches", "now") == []


async def test_readers_that_do_not_read_hold_up_only_their_own_key(crowd, key, operator, portal):
    idle = crowd.device(gateway=2, headers=[("authorization", f"Bearer {key.token}")])
    request, stub = (
        FeedRequest(log=LEDGER, after="now", follow=True),
        PortalServiceStub(idle.channel),
    )
    streams = [stub.Feed(request, metadata=idle.metadata) for _ in range(MAX_READS_EACH)]
    for stream in streams:
        await stream.read()
    with refused("RATE_LIMITED"):
        await idle.ReadFeed(log=LEDGER)
    assert (await operator_of(crowd, gateway=2).ReadFeed(log=LEDGER)).events
    for stream in streams:
        stream.cancel()
    await until(lambda: metric(crowd.stack, "cardclash_feed_readers", "gateway", 2) == 0)

    async with aclosing(portal.feed("ledger", follow=True)) as events, asyncio.timeout(WAIT_S):
        await anext(events)
        await operator.RevokeKey(name=key.key.name)
        with pytest.raises(AuthenticationError):
            async for _ in events:
                pass


async def test_a_webhook_gets_everything_in_order_and_signed_though_it_fails(
    stack, cardclash, crowd, portal, operator, receiver
):
    order, busy, overlaps = {log: await sealed(stack, log) for log in SCHEMAS}, threading.Lock(), []
    receiver.answer = lambda handler: 503
    added = await asyncio.to_thread(
        cardclash.json, "admin", "webhooks", "add", "shop", receiver.url
    )

    def progress():
        [listed] = cardclash.json("admin", "webhooks", "list")["webhooks"]
        return listed["logs"]

    def lag_s(name="cardclash_webhook_lag_seconds"):
        return sum(metric(stack, name, "gateway", n, webhook="shop") for n in (1, 2))

    failing = "SELECT sum(behind) FROM gateway.webhook_cursors HAVING min(failures) > 0"
    await until(lambda: stack.admin_sql(failing))
    await crowd.guest(watch=False)  # and its welcome grant
    await until(lambda: len(stack.sql(TRANSFERS)) > len(order["ledger"]))
    order["ledger"] = await sealed(stack, "ledger")
    total = sum(map(len, order.values()))
    await until(lambda: stack.admin_sql(failing + " AND sum(behind) >= %s", total))
    for log in await asyncio.to_thread(progress):
        assert log["error"] == "HTTP 503" and log["behind"] >= len(order[log["log"]])
    # Not the matches' own age: none is filed before the hour in which the stack started.
    oldest_ms = [(await portal.feed_page(log)).events[0].filed_at_ms for log in SCHEMAS]
    before_ms, lag_ms, after_ms = now_ms(), 1000 * lag_s(), now_ms()
    assert 2 * before_ms - 5 <= sum(oldest_ms) + lag_ms <= 2 * after_ms + 5

    def answer(handler):
        if not busy.acquire(blocking=False):
            overlaps.append(handler)
            return 204
        receiver.closing.wait(0.001)
        busy.release()
        if len(receiver.requests) != 30:
            return 204
        handler.close_connection = True  # with no answer
        return None

    receiver.answer = answer
    await until(lambda: len(receiver.accepted) >= total)
    assert receiver.events("match.finished") == await read(portal, "matches")
    assert receiver.events("transfer.made") == await read(portal, "ledger")
    assert overlaps == []
    bodies = {}
    for request in receiver.requests:
        Webhook(added["secret"]).verify(request.body, request.headers)
        assert bodies.setdefault(request.headers["webhook-id"], request.body) == request.body
    await until(lambda: lag_s() == lag_s("cardclash_webhook_behind_events") == 0)

    [call] = (await operator.ListAdminCalls(method="AddWebhook")).calls
    assert receiver.url in call.request and call.outcome == "OK"
    await operator.RemoveWebhook(name="shop")
    with refused("NO_SUCH_WEBHOOK"):
        await operator.RemoveWebhook(name="shop")


async def test_a_rotated_secret_overlaps_and_a_moved_cursor_sends_again_in_batches(
    stack, cardclash, portal, operator, receiver
):
    request = {"name": "batches", "url": receiver.url, "logs": [MATCHES], "after": ["now"]}
    request |= {"batch": 25, "request_id": new_id()}
    old = (await operator.AddWebhook(**request)).secret
    assert (await operator.AddWebhook(**request)).secret == old
    with refused("INVALID_REQUEST"):
        await operator.AddWebhook(**request | {"request_id": new_id()})
    webhooks = "admin", "webhooks"
    new = (await asyncio.to_thread(cardclash.json, *webhooks, "rotate", "batches"))["secret"]
    matches = await read(portal, "matches")

    async def sent_after(*options):
        """Once the sender has renewed its lease twice, and so has the latest secrets."""
        leases, leased_at = set(), "SELECT leased_at FROM gateway.webhooks"
        await until(lambda: leases.update(stack.admin_sql(leased_at)) or len(leases) > 2)
        assert receiver.accepted == []
        await asyncio.to_thread(cardclash.json, *webhooks, "move", "batches", *options)
        await until(lambda: matches[-1] in receiver.events("match.finished"))

    await sent_after("--log", "matches", "--after", matches[4]["cursor"])
    assert receiver.events("match.finished") == matches[5:]
    assert [len(request.events) for request in receiver.accepted] == [25, 25, len(matches) - 55]
    _, headers, body = receiver.accepted[0]
    assert Webhook(old).verify(body, headers) == Webhook(new).verify(body, headers)

    rotation = {"name": "batches", "overlap_hours": 0, "request_id": new_id()}
    newest = (await operator.RotateWebhookSecret(**rotation)).secret
    assert (await operator.RotateWebhookSecret(**rotation)).secret == newest
    receiver.answer = lambda handler: 401 if " " in handler.headers["webhook-signature"] else 204
    receiver.accepted.clear()
    await operator.MoveWebhook(name="batches", log=MATCHES, after=matches[-2]["cursor"])
    [(_, headers, body)] = await until(lambda: receiver.accepted)
    Webhook(newest).verify(body, headers)
    with pytest.raises(WebhookVerificationError):
        Webhook(new).verify(body, headers)


async def test_a_follower_and_a_webhook_outlive_their_gateways(
    stack, crowd, portal, operator, receiver
):
    player = await crowd.guest(watch=False)
    await until(lambda: stack.sql("SELECT 1 FROM wallet.ledger WHERE account ~ %s", player.id))
    await sealed(stack, "ledger")
    now = (await portal.feed_page("ledger", after="now")).cursor
    await operator.AddWebhook(name="moving", url=receiver.url, logs=[LEDGER], after=[now])

    def posted():
        return list(dict.fromkeys(event["order_id"] for event in receiver.events("transfer.made")))

    async with aclosing(portal.feed("ledger", after=now, follow=True)) as events:

        async def credit(order_id):
            await portal.credit(player.id, 1, order_id=order_id)
            assert (await asyncio.wait_for(anext(events), WAIT_S)).transfer.order_id == order_id

        await credit("before")
        await until(lambda: posted() == ["before"])
        await asyncio.to_thread(stack.kill, "gateway", 1)
        await asyncio.to_thread(stack.kill, "gateway", 2, number=signal.SIGTERM)
        # As 20 s would, if the one that was killed had the lease.
        stack.admin_sql("UPDATE gateway.webhooks SET leased_at = now() - interval '1 minute'")
        await credit("after")
    await until(lambda: posted() == ["before", "after"])
    await asyncio.to_thread(stack.wait_until_ready)


async def test_what_a_restore_or_a_fail_over_undid_is_told(stack, key, portal, operator, receiver):
    matches = await read(portal, "matches")
    kept, lost = matches[-3], matches[-2]
    await operator.AddWebhook(name="r", url=receiver.url, logs=[MATCHES], after=["now"])
    # The backup holds the webhook's cursor of its time.
    receiver.answer = lambda handler: 503
    await operator.MoveWebhook(name="r", log=MATCHES, after=kept["cursor"])
    await asyncio.to_thread(restore, stack, lambda leaves: leaves[: kept["index"] + 1])

    options = "audit", "feed", "--log", "matches", "--after", lost["cursor"], "--follow"
    done = await asyncio.to_thread(run_command, *options, server=stack.grpc, token=key.token)
    assert (done.returncode, done.stdout) == (4, "")
    advice = re.search(r"restored from a backup.* index (\d+) .* go on after (\S+)", done.stderr)
    [restored] = await read(portal, "matches", advice[2])
    assert (restored["type"], restored["index"]) == ("log.restored", kept["index"] + 1)
    assert restored["index"] == int(advice[1])
    assert restored["old_origin"] == Cursor.parse(lost["cursor"]).origin != restored["origin"]
    assert await read(portal, "matches", kept["cursor"]) == [restored]

    receiver.answer = lambda handler: 204 if b"log.restored" in receiver.requests[-1].body else 503
    await operator.MoveWebhook(name="r", log=MATCHES, after=kept["cursor"])
    assert await until(lambda: receiver.events("log.restored")) == [restored]

    # The same origin and size, with other leaves.
    await asyncio.to_thread(forging.rewrite, stack, Log.MATCHES)
    with pytest.raises(RefusedError, match="lost commits"):
        await read(portal, "matches", restored["cursor"])
