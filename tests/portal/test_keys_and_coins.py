"""API keys and orders, as a portal's engineer and an operator reach them, on two gateways."""

import asyncio
import json
import re
import subprocess
from collections import Counter
from contextlib import asynccontextmanager, closing
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import grpc
import pytest

from cardclash import Portal
from cardclash_gateway import api
from cardclash_gateway.edge.clients import Addresses
from cardclash_gateway.edge.limits import Limits
from cardclash_gateway.edge.route import Route, Token
from cardclash_gateway.keys.keyring import Keyring
from cardclash_gateway.settings import GatewaySettings
from cardclash_gateway.transport.dispatcher import Dispatcher, Peer
from cardclash_gateway.transport.reporting import Reporter
from cardclash_proto.v1.feed_pb2 import FeedRequest
from cardclash_proto.v1.keys_pb2 import Scope
from cardclash_proto.v1.portal_pb2_grpc import PortalServiceStub
from cardclash_proto.v1.wallet_pb2 import ORDER_KIND_PURCHASE, ORDER_KIND_WITHDRAWAL
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError
from cardclash_runtime.ids import new_id
from tests.audit.running import Commands
from tests.portal.access import ALLOWED
from tests.support.operator import metric, operator_of
from tests.support.players import (
    METHODS,
    WAIT_S,
    Crowd,
    Refused,
    eventually,
    outcome,
    path_of,
    refused,
)
from tests.support.seals import assert_sealed
from tests.support.stack import Stack

ROOT = Path(__file__).parents[2]
GUARDED = [method for service in (api.ADMIN, api.PORTAL) for method in service.methods]
SCOPES = [name.removeprefix("SCOPE_").lower() for name, number in Scope.items() if number]
GRANT = 1000
SETTINGS = {
    "welcome_grant": GRANT,
    "unlimited_addresses": "127.0.0.1",
    # For an address that a test gives in x-forwarded-for.
    "address_calls_per_second": 1,
    "trusted_proxies": "127.0.0.1",
}

_numbers = count()


@pytest.fixture(scope="module")
def stack():
    with Stack(SETTINGS, replicas={"gateway": 2}) as stack:
        yield stack


@pytest.fixture(scope="module")
def cardclash(stack):
    return Commands(data_dir=stack.data_dir)


@pytest.fixture
async def crowd(stack):
    async with Crowd(stack) as crowd:
        yield crowd


async def new_key(crowd, *scopes, **terms):
    numbers = [f"SCOPE_{scope.upper()}" for scope in scopes or ["coins"]]
    terms.setdefault("name", f"key{next(_numbers)}")
    return await operator_of(crowd).CreateKey(scopes=numbers, **terms)


def holder(crowd, made, gateway=1):
    return crowd.device(gateway=gateway, headers=[("authorization", f"Bearer {made.token}")])


async def attempt(caller, method):
    """With the least request that passes the checks before the guard. Returns the reason."""
    fields = [f for f in method.input_type.fields if not f.containing_oneof]
    ids = {f.name: new_id() for f in fields if f.name.endswith("_id") and f.type == f.TYPE_STRING}
    data = api.request_class(method)(**ids).SerializeToString()
    try:
        if method.server_streaming:
            open_stream = caller.channel.unary_stream(path_of(method))
            stream = open_stream(data, metadata=caller.metadata, timeout=WAIT_S)
            await stream.read()
            stream.cancel()
        else:
            await caller.send_bytes(method, data)
    except grpc.aio.AioRpcError as error:
        return Refused(error).reason
    except Refused as error:
        return error.reason
    return "OK"


async def test_only_the_right_roles_and_scopes_get_through_to_each_call(crowd):
    assert ALLOWED.keys() == {method.name for method in GUARDED}
    passed = {method.name: set() for method in GUARDED}

    async def try_all(name, caller):
        for method in GUARDED:
            reason = await attempt(caller, method)
            assert reason not in ("INTERNAL", "RATE_LIMITED", "TOKEN_INVALID", None), method.name
            if reason != "FORBIDDEN":
                passed[method.name].add(name)

    operator, member = operator_of(crowd), crowd.device(gateway=2)
    member.session = (await member.Register(username="staff", password="a password")).session
    await try_all("admin key", operator)
    for role in ("support", "auditor", "operator", "player"):
        await operator.SetRole(player_id=member.id, role=f"ROLE_{role.upper()}")
        await try_all(role, member)
    for scope in SCOPES:
        await try_all(scope, holder(crowd, await new_key(crowd, scope), gateway=2))
    assert passed == ALLOWED

    every_scope = holder(crowd, await new_key(crowd, *SCOPES))
    for method in api.ADMIN.methods:
        assert await attempt(every_scope, method) == "FORBIDDEN"


async def test_a_key_opens_no_call_that_a_stranger_cannot_make(crowd):
    key, stranger = holder(crowd, await new_key(crowd, *SCOPES)), crowd.device()
    closed = 0
    for method in METHODS.values():
        if method not in GUARDED and await attempt(stranger, method) == "TOKEN_MISSING":
            assert await attempt(key, method) == "FORBIDDEN", method.name
            closed += 1
    assert closed > 30


@pytest.mark.usefixtures("one_day")
def test_the_commands_make_list_and_revoke_a_key_whose_token_is_stored_nowhere(stack, cardclash):
    create = "admin", "keys", "create", "till", "--scope", "coins", "--scope", "feed"
    made = cardclash.json(*create, "--daily-coins", "5,000")
    assert (made["scopes"], made["daily_coins"]) == (["coins", "feed"], 5000)
    assert "KEY_NAME_TAKEN" in cardclash.refusal(*create)
    assert "in the future" in cardclash.refusal(*create, "--expires", "yesterday")
    token, player_id = made.pop("token"), asyncio.run(new_player_id(stack))
    shop = Commands(server=stack.grpc, token=token)
    credit = "admin", "credit", player_id, 300, "--order", "till-1"
    assert shop.json(*credit)["balance"] == GRANT + 300
    debit = "admin", "debit", player_id, 40
    assert shop.json(*debit, "--order", "till-2")["kind"] == "withdrawal"
    assert "only --order" in shop.refusal(*debit, "--reason", "no key")
    assert "no API key can" in shop.refusal("admin", "keys", "revoke", "till")
    today = {"credited_today": 300, "debited_today": 40}
    assert cardclash.json("admin", "keys", "list")["keys"][0] == made | today

    assert "NO_SUCH_KEY" in cardclash.refusal("admin", "keys", "revoke", token)
    revoked = cardclash.json("admin", "keys", "revoke", "till")
    assert revoked["state"] == "revoked"
    assert cardclash.json("admin", "keys", "revoke", "till") == revoked
    assert "till has been revoked" in shop.refusal(*credit)
    successor = shop.but(token=cardclash.json(*create)["token"])
    assert successor.json(*credit)["is_repeat"]

    calls = cardclash.json("audit", "calls", "--changes", "--limit", 12)["calls"]
    assert [(c["method"], c["outcome"]) for c in calls[::-1] if c["caller"] == "key:till"] == [
        *(("Credit", "OK"), ("Debit", "OK"), ("RevokeKey", "FORBIDDEN"), ("Credit", "OK"))
    ]
    asked = [json.loads(call["request"]) for call in calls if call["method"] == "CreateKey"]
    assert asked[0]["request_id"] == "(left out)"
    stored = "SELECT t::text FROM gateway.api_keys t UNION SELECT request FROM gateway.admin_calls"
    assert token[-32:] not in str(stack.admin_sql(stored)) + stack.log("gateway")


async def new_player_id(stack):
    async with Crowd(stack) as crowd:
        return (await new_player(crowd)).id


async def new_player(crowd, watch=False):
    player = await crowd.guest(watch=watch)

    async def has_wallet():
        return await outcome(player.GetBalance()) == "OK"

    await eventually(has_wallet)
    return player


def place(call, player, coins, order_id=None):
    return call(order_id=order_id or f"o{next(_numbers)}", coins=coins, player_id=player.id)


async def test_a_revocation_or_an_expiry_holds_from_the_next_call_on_every_gateway(crowd, stack):
    player, terms = await new_player(crowd), {"name": "twice", "request_id": new_id()}
    revoked, expired = await new_key(crowd, **terms), await new_key(crowd)
    assert await new_key(crowd, **terms) == revoked

    async def outcomes():
        shops = [holder(crowd, made, gateway) for made in (revoked, expired) for gateway in (1, 2)]
        return [await outcome(place(shop.Credit, player, 1)) for shop in shops]

    assert await outcomes() == ["OK"] * 4
    await operator_of(crowd).RevokeKey(name="twice")
    stack.admin_sql("UPDATE gateway.api_keys SET expires_at = now() WHERE id = %s", expired.key.id)
    assert await outcomes() == ["TOKEN_INVALID"] * 2 + ["TOKEN_EXPIRED"] * 2


async def test_an_open_stream_sends_nothing_more_once_its_caller_has_lost_the_right(crowd):
    async def follow(caller):
        feed = PortalServiceStub(caller.channel).Feed
        request = FeedRequest(log="SEALED_LOG_LEDGER", after="now", follow=True)
        stream = feed(request, metadata=caller.metadata, timeout=WAIT_S)
        await stream.read()
        return stream

    async def ending(stream):
        with pytest.raises(grpc.aio.AioRpcError) as ended:
            while message := await stream.read():
                assert "too-late" not in [event.transfer.order_id for event in message.events]
        return Refused(ended.value).reason

    operator, made, auditor = operator_of(crowd), await new_key(crowd, "feed"), crowd.device()
    auditor.session = (await auditor.Register(username="reader", password="a password")).session
    await operator.SetRole(player_id=auditor.id, role="ROLE_AUDITOR")
    streams = [await follow(one) for one in (holder(crowd, made), holder(crowd, made, 2), auditor)]
    player = await new_player(crowd)
    await operator.RevokeKey(name=made.key.name)
    await operator.SetRole(player_id=auditor.id, role="ROLE_PLAYER")
    await place(operator.Credit, player, 1, "too-late")
    assert [await ending(one) for one in streams] == [*["TOKEN_INVALID"] * 2, "FORBIDDEN"]


@pytest.mark.usefixtures("one_day")
async def test_concurrent_orders_through_two_gateways_cannot_pass_the_cap(crowd, stack):
    made = await new_key(crowd, daily_coins=1050)
    shops = [holder(crowd, made, gateway) for gateway in (1, 2)]
    # Many players, so that it is not their accounts' locks that put the orders in a row.
    players = [await new_player(crowd) for _ in range(8)]
    refused_before = wallets_metric(stack, "cardclash_orders_total", outcome="over_cap")

    async def rush(method):
        async def order(shop, player, order_id):
            async def answer():
                reason = await outcome(place(getattr(shop, method), player, 100, order_id))
                return reason != "UNAVAILABLE" and reason

            return await eventually(answer)

        orders = [order(shop, player, new_id()) for player in players * 2 for shop in shops]
        return Counter(await asyncio.gather(*orders))

    assert await rush("Credit") == {"OK": 10, "DAILY_CAP_REACHED": 22}
    assert sum([await player.balance() for player in players]) == 8 * GRANT + 1000
    assert await rush("Debit") == {"OK": 10, "DAILY_CAP_REACHED": 22}
    assert await outcome(place(shops[0].Credit, players[0], 51)) == "DAILY_CAP_REACHED"
    for _ in range(2):  # a repeat does not count
        await place(shops[1].Credit, players[0], 50, "the-last-50")
    refusals = wallets_metric(stack, "cardclash_orders_total", outcome="over_cap") - refused_before
    assert refusals >= 45

    stack.admin_sql("UPDATE wallet.key_days SET day = day - 1 WHERE key_id = %s", made.key.id)
    await place(shops[0].Credit, players[0], 1050)


def wallets_metric(stack, name, **labels):
    return metric(stack, name, "wallet", **labels)


async def test_an_order_that_races_itself_is_filled_once(crowd):
    shops = [holder(crowd, await new_key(crowd), gateway) for gateway in (1, 2)] * 3
    ana, bo = await new_player(crowd), await new_player(crowd)
    answers = await asyncio.gather(*(place(shop.Credit, ana, 70, "raced") for shop in shops))
    assert sorted(answer.is_repeat for answer in answers) == [False, *[True] * 5]
    assert len({answer.order.transfer_id for answer in answers}) == 1

    rivals = (place(shops[0].Credit, ana, 5, "whose"), place(shops[1].Credit, bo, 5, "whose"))
    assert sorted(await asyncio.gather(*map(outcome, rivals))) == ["OK", "ORDER_ID_REUSED"]
    debits = await asyncio.gather(*(outcome(place(shop.Debit, ana, 400)) for shop in shops))
    assert Counter(debits) == {"OK": 2, "INSUFFICIENT_FUNDS": 4}
    assert await ana.balance() + await bo.balance() == 2 * GRANT + 70 + 5 - 800


async def test_an_erased_account_takes_no_coins_but_its_orders_can_be_repeated(crowd):
    shop, player = holder(crowd, await new_key(crowd)), await new_player(crowd)
    operator = operator_of(crowd)
    await place(shop.Credit, player, 10, "before")
    await operator.ErasePlayer(player_id=player.id, reason="asked")
    with refused("ACCOUNT_ERASED"):
        await place(shop.Credit, player, 10)
    with refused("ACCOUNT_ERASED"):
        await operator.AdjustBalance(key="k", account=f"player:{player.id}", amount=1, reason="r")
    assert (await place(shop.Credit, player, 10, "before")).is_repeat
    assert (await place(shop.Debit, player, GRANT + 10)).order.balance == 0
    with refused("NO_SUCH_PLAYER"):
        await shop.Credit(order_id="x", coins=1, player_id=new_id())
    with refused("INVALID_REQUEST"):
        await shop.Credit(order_id="x", coins=1)


async def test_a_key_is_held_to_no_limit_of_a_player_or_an_address_but_a_guess_is(crowd, stack):
    made, player = await new_key(crowd), await new_player(crowd)
    shop, forwarded = holder(crowd, made), ("x-forwarded-for", "192.0.2.7")
    shop.headers.append(forwarded)
    await place(shop.Credit, player, 1)
    throttled = metric(stack, "cardclash_throttled_total", "gateway")

    async def flood(caller, calls):
        # Refused after the limits and before the record, which makes them cheap.
        malformed = (caller.Credit(order_id="x" * 200) for _ in range(calls))
        return set(await asyncio.gather(*map(outcome, malformed)))

    assert await flood(shop, 60) == {"INVALID_REQUEST"}
    assert metric(stack, "cardclash_throttled_total", "gateway") == throttled
    guesser = crowd.device(headers=[("authorization", f"Bearer {made.token}0"), forwarded])
    assert await flood(guesser, 60) == {"TOKEN_INVALID", "RATE_LIMITED"}


async def test_each_key_has_a_rate_of_its_own(crowd, stack):
    """A dispatcher in this process, so that its clock stands still."""

    async def answer(request, client):
        return request

    async def reason(made):
        peer = Peer("192.0.2.7", "1", {"authorization": f"Bearer {made.token}"})
        try:
            await dispatcher.unary(peer, METHODS["Credit"], lambda kind: kind())
        except ApiError as error:
            return error.reason, error.retry_after_s
        return "OK"

    busy, other = await new_key(crowd), await new_key(crowd)
    async with gateways_database(stack) as db:
        keyring = Keyring(db)
        await keyring.refresh()
        dispatcher = Dispatcher(
            routes={api.request_class(METHODS["Credit"]): Route(answer, Token.REQUIRED_OR_KEY)},
            stream_routes={},
            streams=None,
            tokens=None,
            keyring=keyring,
            revocations=None,
            limits=Limits(GatewaySettings(key_calls_per_second=2), now_s=lambda: 0),
            addresses=Addresses((), ()),
            reporter=Reporter(),
        )
        assert [await reason(busy) for _ in range(11)] == [*["OK"] * 10, ("RATE_LIMITED", 0.5)]
        assert await reason(other) == "OK"


@asynccontextmanager
async def gateways_database(stack):
    db = Database(stack.database_url("gateway"), "gateway", connections=2)
    try:
        yield db
    finally:
        await db.close()


async def test_the_manuals_orders_reach_the_player_and_the_auditors(
    crowd, stack, cardclash, tmp_path
):
    made, player = await new_key(crowd, name="shop"), await new_player(crowd, watch=True)
    minted = wallets_metric(stack, "cardclash_minted_coins_total", source="order")
    answer = manuals_curl(stack, CARDCLASH_TOKEN=made.token, PLAYER_ID=player.id)
    assert answer["order"]["balance"] == str(GRANT + 500)
    async with Portal(stack.grpc, made.token) as portal:
        assert (await portal.credit(player.id, 500, order_id="order-1001")).is_repeat
        taken = (await portal.debit(player.id, 200, order_id="out/7%")).order

    told = await player.feed.next("order", lambda order: order.id == "order-1001")
    assert (told.kind, told.coins, told.balance) == (ORDER_KIND_PURCHASE, 500, GRANT + 500)
    assert await player.feed.next("order", lambda order: order.id == "out/7%") == taken
    entries = (await player.GetStatement()).entries
    assert [(entry.order_kind, entry.order_id, entry.amount) for entry in entries] == [
        (ORDER_KIND_WITHDRAWAL, "out/7%", -200),
        (ORDER_KIND_PURCHASE, "order-1001", 500),
        (0, "", GRANT),
    ]
    assert wallets_metric(stack, "cardclash_minted_coins_total", source="order") == minted + 500
    own = "SELECT order_id, kind, amount, placed_by FROM wallet.orders WHERE account = %s"
    assert sorted(stack.sql(own, f"player:{player.id}")) == [
        ("order-1001", "purchase", 500, "key:shop"),
        ("out/7%", "withdrawal", -200, "key:shop"),
    ]
    await assert_sealed(stack)
    await asyncio.to_thread(audit_orders, stack, cardclash, tmp_path / "export.jsonl")


def manuals_curl(stack, **variables):
    """A shell expands the manual's command, and Python sends it: a machine need not have curl."""
    page = (ROOT / "docs/portals/coins.md").read_text()
    script = "printf '%s\\n' " + re.search(r"```sh\ncurl (.*?)```", page, re.DOTALL)[1]
    url, *options = subprocess.check_output(
        ["/bin/sh", "-c", script], env=variables, text=True
    ).splitlines()
    assert options[::2] == ["-H", "-H", "-d"]
    *headers, body = options[1::2]
    headers = dict(header.split(": ") for header in headers)
    with closing(HTTPConnection(urlsplit(stack.web).netloc, timeout=WAIT_S)) as connection:
        connection.request("POST", urlsplit(url).path, body, headers)
        return json.load(connection.getresponse())


def audit_orders(stack, cardclash, export):
    amounts = [amount for (amount,) in stack.sql("SELECT amount FROM wallet.orders")]
    books = cardclash.json("audit", "reconcile", "--deep")
    assert books["orders"] == {
        "purchases": sum(amount for amount in amounts if amount > 0),
        "withdrawals": sum(amount for amount in amounts if amount < 0),
    }
    cardclash.run("audit", "export", "--from", "1h ago", "--output", export)
    [period] = cardclash.json("audit", "verify", export)["periods"]
    assert period["orders"] == {"count": len(amounts), "coins": sum(amounts)}

    rename = "UPDATE wallet.filled_orders SET order_id = %s WHERE order_id = %s"
    stack.admin_sql(rename, "order-9", "order-1001")
    [problem] = cardclash.json("audit", "reconcile", code=1)["problems"]
    assert "its order was sealed as order-1001, and is now order-9" in problem["detail"]
    stack.admin_sql(rename, "order-1001", "order-9")


async def test_what_the_alerts_watch_is_counted(crowd, stack):
    def counts():
        sources, changes = ("grant", "adjustment"), ("role", "key")
        return [
            *(wallets_metric(stack, "cardclash_minted_coins_total", source=s) for s in sources),
            *(metric(stack, "cardclash_access_changes_total", "gateway", what=w) for w in changes),
        ]

    before, operator, player = counts(), operator_of(crowd), await new_player(crowd)
    for _ in range(2):
        await operator.AdjustBalance(key="gift", account="house", amount=77, reason="r")
    await operator.SetRole(player_id=player.id, role="ROLE_PLAYER")
    await new_key(crowd)
    assert [now - then for now, then in zip(counts(), before, strict=True)] == [GRANT, 77, 1, 1]
