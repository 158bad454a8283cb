"""What each database role, NATS user and token may do, and what the logs give away."""

import asyncio
import base64
import re
import subprocess
import sys
from contextlib import asynccontextmanager
from itertools import permutations

import nats
import psycopg
import pytest
from pydantic import SecretStr

from cardclash_engine.card_clash.cards import BY_CODE
from cardclash_gateway.identity.tokens import Tokens
from cardclash_proto.bus.v1.calls_pb2 import Call, Fates, GetFates
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.subjects import SERVICES
from cardclash_stack.launch import setting_variables
from cardclash_stack.settings import Settings
from tests.faults.harness import FEE, until
from tests.support.operator import metric
from tests.support.players import WAIT_S, outcome, play_turn
from tests.support.services import bus_of

NEW_KEY, OLD_KEY, RETIRED_KEY = (f"{age} key ".ljust(32, "x") for age in ("new", "old", "retired"))
SETTINGS = {"token_keys": f"{NEW_KEY},{OLD_KEY}", "log_level": "debug"}
REPLICAS = {"gateway": 2}

APPEND_ONLY = {
    "match.log": "seq",
    "match.endings": "fee",
    "wallet.entries": "amount",
    "wallet.pots": "fee",
    "wallet.settlements": "head",
    "match.seal_leaves": "leaf",
    "match.seal_heads": "note",
    "wallet.seal_leaves": "leaf",
    "wallet.seal_heads": "note",
    "wallet.filled_orders": "order_id",
    "wallet.exclusions": "account",
    "wallet.refunded_matches": "match_id",
    "wallet.pools": "fee",
    "wallet.pool_entries": "account",
    "wallet.pool_closes": "head",
    "wallet.pool_transfers": "head",
    "gateway.admin_calls": "caller",
    "gateway.seat_notes": "reason",
}
_REACHABLE = """
    SELECT c.oid::regclass::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE nspname = %s AND relkind IN ('r', 'v', 'p', 'm')
        AND has_table_privilege(%s, c.oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER')"""


def assert_denied(url, statement):
    with psycopg.connect(url) as connection, pytest.raises(psycopg.errors.InsufficientPrivilege):
        connection.execute(statement)


def reachable(stack, role, schema):
    return [name for (name,) in stack.admin_sql(_REACHABLE, schema, f"cardclash_{role}")]


def test_no_service_can_touch_another_s_tables(stack):
    assert_denied(stack.database_url("gateway"), "INSERT INTO wallet.entries DEFAULT VALUES")
    assert all(reachable(stack, service, service) for service in SERVICES)
    assert [reachable(stack, *pair) for pair in permutations(SERVICES, 2)] == [[]] * 12


def test_auditors_can_only_read_their_views(stack):
    views = [name for schema in SERVICES for name in reachable(stack, "auditor", schema)]
    assert sorted(views) == [
        "match.results",
        "wallet.ledger",
        "wallet.match_refunds",
        "wallet.orders",
        "wallet.pool_ledger",
        "wallet.self_exclusions",
        "wallet.tournament_pools",
    ]
    assert_denied(stack.status().database_url, "DELETE FROM match.results")


@pytest.mark.parametrize(("table", "column"), APPEND_ONLY.items())
def test_the_log_and_the_ledger_are_append_only_for_their_writers(stack, table, column):
    for statement in (
        f"UPDATE {table} SET {column} = {column}",
        f"DELETE FROM {table}",
        f"TRUNCATE {table}",
        f"DROP TABLE {table}",
        f"ALTER TABLE {table} DROP COLUMN {column}",
    ):
        assert_denied(stack.database_url(table.partition(".")[0]), statement)


@asynccontextmanager
async def refusals_of(stack, service):
    refusals = asyncio.Queue()
    client = await nats.connect(
        stack.nats_url(service), error_cb=refusals.put, allow_reconnect=False, connect_timeout=30
    )
    try:
        yield client
        refusal = await asyncio.wait_for(refusals.get(), WAIT_S)
        assert "permissions violation" in str(refusal).lower()
    finally:
        await client.close()


@pytest.mark.parametrize(
    ("service", "subject"),
    [
        ("gateway", subjects.MATCH_ENDED),
        ("gateway", subjects.PAIRED),
        ("gateway", subjects.POT_OPENED),
        ("gateway", subjects.deliveries("wallet", subjects.MATCH_ENDED)),
        ("gateway", f"$JS.API.STREAM.MSG.GET.{subjects.STREAM}"),
        ("gateway", f"{subjects.inbox_prefix('wallet')}.any"),
        ("matchmaker", subjects.MATCH_ENDED),
        ("matchmaker", subjects.call("wallet", "Adjust")),
        ("match", subjects.call("wallet", "Adjust")),
        ("wallet", subjects.MATCH_ENDED),
    ],
)
async def test_a_nats_user_cannot_speak_for_another(stack, service, subject):
    async with refusals_of(stack, service) as client:
        await client.publish(subject, b"")


@pytest.mark.parametrize(
    "subject",
    [subjects.PAIRED, subjects.PAIRED_FREE, subjects.POT_OPENED, "deliver.>", "call.>", ">"],
)
async def test_the_gateway_cannot_read_pairings_or_others_calls(stack, subject):
    async with refusals_of(stack, "gateway") as client:
        await client.subscribe(subject)


async def test_a_caller_cannot_have_its_answer_published_as_an_event(stack):
    async with bus_of(stack, "gateway") as gateway, bus_of(stack, "match") as match:
        manager = match.client.jsm(timeout=WAIT_S)
        before = (await manager.stream_info(subjects.STREAM)).state.last_seq

        call = Call(request=GetFates().SerializeToString()).SerializeToString()
        await gateway.client.publish(subjects.call("match", "GetFates"), call, subjects.MATCH_ENDED)
        for _ in range(3):
            await gateway.call("match", GetFates(), Fates, timeout_s=WAIT_S)

        assert (await manager.stream_info(subjects.STREAM)).state.last_seq == before


def test_no_secret_has_a_default(stack):
    secrets = [f for f in Settings.model_fields.values() if SecretStr.__name__ in repr(f)]
    assert len(secrets) >= 4 and not any(field.default for field in secrets)
    urls = {"database_url": stack.database_url("gateway"), "nats_url": stack.nats_url("gateway")}
    gateway = subprocess.run(
        [sys.executable, "-m", "cardclash_gateway"],
        env=setting_variables(urls | {"metrics_address": "127.0.0.1:0"}),
        capture_output=True,
        text=True,
    )
    assert gateway.returncode == 2
    assert gateway.stderr.endswith("cardclash gateway: CARDCLASH_TOKEN_KEYS is not set\n")


async def test_signing_keys_rotate_without_logging_anyone_out(crowd):
    player = await crowd.guest(watch=False)
    identity = Tokens([NEW_KEY], 60).identify(f"Bearer {player.session.access_token}")

    player.session.access_token = Tokens([OLD_KEY], 60).issue(identity)
    assert await outcome(player.GetProfile()) == "OK"
    player.session.access_token = Tokens([RETIRED_KEY], 60).issue(identity)
    assert await outcome(player.GetProfile()) == "TOKEN_INVALID"
    player.session = (await player.Refresh(refresh_token=player.session.refresh_token)).session
    assert await outcome(player.GetProfile()) == "OK"


@pytest.mark.parametrize("announced", [True, False])
async def test_a_log_out_holds_on_every_gateway_and_closes_its_streams(crowd, stack, announced):
    here = await crowd.guest()
    there = crowd.device(here.session, gateway=2)
    await there.watch(attach=True)

    if announced:
        await here.LogOut()
    else:  # as when a gateway dies between its commit and its message to the others
        revoke = "UPDATE gateway.sessions SET revoked_at = now() WHERE account_id = %s"
        stack.admin_sql(revoke, here.id)

    for device in (here, there):
        assert (await device.feed.closed()).reason == "TOKEN_INVALID"
        assert await outcome(device.GetProfile()) == "TOKEN_INVALID"
        assert await outcome(device.watch()) == "TOKEN_INVALID"


async def test_a_gateway_that_starts_after_a_log_out_knows_of_it(crowd, stack):
    here = await crowd.guest()
    await here.LogOut()
    await asyncio.to_thread(stack.restart, "gateway", 2)

    later = crowd.device(here.session, gateway=2)
    assert await outcome(later.GetProfile()) == "TOKEN_INVALID"
    assert await outcome(later.watch()) == "TOKEN_INVALID"


def cards_in(logs):
    """Any of the deck's cards, so that the verdict does not depend on the deal."""
    # PostgreSQL quotes a statement that fails, and there a bare AS is no ace of spades.
    statement = r"(?m)\b(STATEMENT|CONTEXT):  .*(\n\t.*)*"
    logs = re.sub(statement, lambda quoted: re.sub(r"(?<=\s)AS(?=\s)", "", quoted[0]), logs)
    return re.findall(rf"""["' ]({"|".join(BY_CODE)})\b""", logs)


def test_the_search_for_cards_passes_over_only_sqls_own_word():
    statement = "STATEMENT:  WITH paid AS (\n\tSELECT 1 AS one, 'AS', '2C')\n"
    assert cards_in(f'{statement}{{"event": "dealt AS and 10H"}}') == ["AS", "2C", "AS", "10H"]


async def test_no_seed_hand_or_credential_reaches_a_log_line(crowd, stack):
    players = await crowd.quick_match(FEE)
    await players[0].Register(username="secretive", password="a long pass phrase")
    await play_turn(*players)
    await outcome(players[0].move(slot=9))
    # Errors are what is likeliest to quote data, and an ending's event holds all of it.
    stack.admin_sql("ALTER TABLE wallet.settlements ADD CONSTRAINT broken CHECK (false) NOT VALID")
    await asyncio.gather(*(player.play_out() for player in players))
    await until(metric, stack, "cardclash_set_aside_events", "wallet")
    stack.admin_sql("ALTER TABLE wallet.settlements DROP CONSTRAINT broken")

    logs = "".join(file.read_text() for file in stack.data_dir.glob("logs/*.log"))
    assert players[0].match_id in logs
    seed, session = players[0].feed.state.proof.seed, players[0].session
    secrets = [seed.hex()[:16], base64.b64encode(seed).decode()[:16], "a long pass phrase"]
    secrets += [session.access_token, session.refresh_token, NEW_KEY]
    secrets += [file.read_text().strip() for file in stack.data_dir.glob("secrets/*")]
    assert [secret for secret in secrets if secret in logs] == []
    assert not re.search(r"\\x[0-9a-f]{2}", logs), "raw bytes were logged"
    assert cards_in(logs) == []
