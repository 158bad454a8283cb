"""Self-exclusion, holds, suspensions and refunds, as players and staff reach them."""

import asyncio
import json
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta

import psycopg
import pytest
from sqlalchemy import text

from cardclash import Client, RefusedError
from cardclash_log.export import read_export
from cardclash_log.review.times import iso
from cardclash_log.verify import WrongEventError, verify_exported
from cardclash_proto.bus.v1.calls_pb2 import Call, Caller, Reply
from cardclash_proto.v1 import errors_pb2, queue_pb2, wallet_pb2
from cardclash_proto.v1.matchmaking_pb2_grpc import MatchmakingServiceStub
from cardclash_runtime.bus import subjects
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import reason_name
from cardclash_runtime.ids import new_id, now_ms
from cardclash_wallet.results.model import Result
from cardclash_wallet.results.store import days_since
from tests.audit.running import Commands
from tests.care.desk import FEE, PASSWORD, concede, host, lost_match, member, start
from tests.support.operator import metric, operator_of
from tests.support.players import (
    WAIT_S,
    Crowd,
    eventually,
    form,
    outcome,
    play_turn,
    refused,
)
from tests.support.services import bus_of
from tests.support.stack import Stack

GRANT, DAY_MS = 10_000, 86_400_000
DAY = timedelta(days=1)
SETTINGS = {
    **dict.fromkeys(("ready_s", "turn_s", "grace_s", "house_wait_s", "lease_s"), 120),
    "stall_s": 20,
    "reveal_pause_s": 0,
    "support_refund_coins": 2 * FEE,
}


@pytest.fixture(scope="module")
def stack():
    with Stack(SETTINGS, replicas={"gateway": 2}) as stack:
        yield stack
        for service in ("gateway", "matchmaker", "wallet"):
            assert "Traceback" not in stack.log(service)


@pytest.fixture
async def crowd(stack):
    async with Crowd(stack) as crowd:
        yield crowd


@pytest.fixture
def cardclash(stack):
    """Runs `Commands.NAME` off the event loop."""
    commands = Commands(data_dir=stack.data_dir)
    return lambda name, *words, **more: asyncio.to_thread(getattr(commands, name), *words, **more)


async def test_an_exclusion_shuts_every_way_into_a_paid_match_and_no_free_one(crowd, stack):
    ana, bo = await crowd.guests(2)
    await start(ana, bo)
    before_ms = now_ms()
    exclusion = (await ana.ExcludeSelf(days=2)).self_exclusion
    assert before_ms - 1 <= exclusion.until_ms - 2 * DAY_MS <= now_ms() + 1
    match_id = await concede(bo, ana)
    assert await ana.balance() == GRANT + FEE

    with refused("SELF_EXCLUDED") as caught:
        await ana.JoinQueue(format=form(FEE))
    assert " until 20" in caught.value.message
    assert await outcome(host(ana)) == "SELF_EXCLUDED"
    assert await outcome(ana.Rematch(match_id=match_id, fee=FEE)) == "SELF_EXCLUDED"
    await bo.Rematch(match_id=match_id, fee=FEE)
    invitation = await ana.feed.next("invitation")
    assert await outcome(ana.Rematch(match_id=match_id, fee=FEE)) == "SELF_EXCLUDED"
    assert await outcome(ana.JoinLobby(code=invitation.lobby.code, fee=FEE)) == "SELF_EXCLUDED"

    assert (await ana.ExcludeSelf(days=1)).self_exclusion == exclusion
    await operator_of(crowd).SetHold(player_id=ana.id, held=False, reason="asked nicely")
    assert (await ana.GetBalance()).self_exclusion == exclusion
    with (
        psycopg.connect(stack.database_url("wallet")) as wallet,
        pytest.raises(psycopg.errors.CheckViolation, match="cannot be shortened"),
    ):
        wallet.execute("UPDATE wallet.accounts SET excluded_until = NULL")
    await ana.StartPractice(format=form())
    await ana.new_match()
    assert metric(stack, "cardclash_stops_total", "wallet", what="self_exclusion") >= 1


async def test_a_ticket_that_was_already_waiting_opens_no_pot(crowd):
    ana, bo = await crowd.guests(2)
    await ana.JoinQueue(format=form(500))
    await ana.ExcludeSelf(for_good=True)
    ticket = (await bo.JoinQueue(format=form(500))).ticket
    dropped = await ana.feed.next("ticket", lambda t: t.state == queue_pb2.TICKET_STATE_DROPPED)
    assert reason_name(dropped.reason) == "SELF_EXCLUDED"
    await bo.feed.next("ticket", lambda t: t.state == queue_pb2.TICKET_STATE_QUEUED)
    await bo.CancelQueue(ticket_id=ticket.id)
    assert [await ana.balance(), await bo.balance()] == [GRANT, GRANT]


async def test_a_table_closes_when_its_host_has_excluded_itself_and_only_the_host_learns_why(crowd):
    ana, bo = await crowd.guests(2)
    lobby = await host(ana)
    await ana.ExcludeSelf(days=1)
    assert await outcome(bo.JoinLobby(code=lobby.code, fee=FEE)) == "OTHER_CANNOT_PAY"
    closed = await ana.feed.next("lobby", lambda one: one.reason)
    assert reason_name(closed.reason) == "SELF_EXCLUDED"


async def test_a_gateway_of_the_first_release_is_given_a_reason_that_it_knows(crowd, stack):
    ana = await crowd.guest()
    await ana.ExcludeSelf(days=1)
    request = queue_pb2.JoinQueueRequest(format=form(FEE)).SerializeToString()
    call = Call(caller=Caller(player_id=ana.id, connected=True), request=request)
    async with bus_of(stack, "gateway") as bus:
        subject = subjects.call("matchmaker", "JoinQueueRequest")
        answer = await bus.client.request(subject, call.SerializeToString(), WAIT_S)
    assert Reply.FromString(answer.data).error.reason == errors_pb2.ERROR_REASON_LOSS_LIMIT_REACHED


async def test_the_sdk_excludes_and_an_exclusion_that_is_over_lets_the_player_back(crowd, stack):
    ana = await crowd.guest()
    for wrong in ({}, {"days": 0}, {"days": 3651}, {"for_good": False}):
        assert await outcome(ana.ExcludeSelf(**wrong)) == "INVALID_REQUEST"
    await ana.balance()
    over = "UPDATE wallet.accounts SET excluded_until = now() WHERE account = %s RETURNING 1"
    assert stack.admin_sql(over, f"player:{ana.id}")
    assert not (await ana.GetBalance()).HasField("self_exclusion")
    await host(ana)

    async with Client(stack.grpc) as client:
        await client.account.sign_in_as_guest()
        assert (await client.wallet.exclude_self(7)).until_ms
        assert (await client.wallet.exclude_self(for_good=True)).for_good
        assert len((await client.wallet.net_results()).weeks) == 8
        with pytest.raises(RefusedError, match="for good"):
            await client.call(
                MatchmakingServiceStub,
                lambda stub: stub.JoinQueue,
                queue_pb2.JoinQueueRequest(format=form(FEE)),
            )
        account = f"player:{(await client.account.profile()).player.id}"
    asked = "SELECT until IS NULL FROM wallet.self_exclusions WHERE account = %s ORDER BY at"
    assert stack.sql(asked, account) == [(False,), (True,)]


async def test_a_hold_stops_paid_play_and_withdrawals_until_it_is_lifted(crowd, cardclash):
    ana, operator, sam = await crowd.guest(), operator_of(crowd), await member(crowd, "SUPPORT")
    await ana.balance()
    earlier = {"order_id": new_id(), "player_id": ana.id, "coins": 5}
    await operator.Debit(**earlier)
    await cardclash("run", "admin", "hold", ana.id, "--reason", "<b>odd wins</b>")
    assert await outcome(host(ana)) == "ON_HOLD"
    assert await outcome(operator.Debit(**earlier | {"order_id": new_id()})) == "ON_HOLD"
    assert (await operator.Debit(**earlier)).is_repeat
    await operator.Credit(**earlier | {"order_id": new_id()})
    assert (await sam.GetPlayer(player_id=ana.id)).hold.reason == "<b>odd wins</b>"
    assert "odd" not in str(own := await ana.GetBalance()) and own.on_hold
    assert await outcome(sam.SetHold(player_id=sam.id, held=False, reason="me")) == "FORBIDDEN"

    await sam.SetHold(player_id=ana.id, held=False, reason="all is well")
    assert (await cardclash("json", "admin", "player", ana.id))["held_at"] is None
    await operator.Debit(**earlier | {"order_id": new_id()})
    await host(ana)
    [last, *_] = (await operator.ListAdminCalls(changes_only=True, method="SetHold")).calls
    assert (last.caller, last.outcome) == (sam.id, "OK")


async def test_a_suspension_waits_for_the_match_and_ends_by_itself(crowd, stack):
    ana, bo, sam = await member(crowd), await crowd.guest(), await member(crowd, "SUPPORT", 2)
    await start(ana, bo)
    terms = {"reason": "abuse", "until_ms": now_ms() + DAY_MS, "after_match": True}
    given = await sam.SetSuspended(player_id=ana.id, suspended=True, **terms)
    assert (given.suspension.waits_for_match_id, given.account.suspended_at_ms) == (ana.match_id, 0)

    async def is_kept_from_another():
        return await outcome(ana.StartPractice(format=form())) == "SUSPENSION_PENDING"

    await eventually(is_kept_from_another)
    await play_turn(ana, bo)
    await bo.Leave(match_id=bo.match_id)
    await ana.feed.closed()
    with refused("SUSPENDED") as caught:
        await crowd.device().LogIn(username=ana.username, password=PASSWORD)
    assert " until 20" in caught.value.message

    async def is_paid():
        seen = await sam.GetPlayer(player_id=ana.id)
        return seen.coins.balance == GRANT + FEE and not seen.suspension.waits_for_match_id and seen

    shown = (await eventually(is_paid)).suspension
    assert (shown.reason, shown.until_ms, shown.by) == ("abuse", terms["until_ms"], sam.id)

    async def is_lifted():
        return not (await sam.GetPlayer(player_id=ana.id)).account.suspended_at_ms

    stack.admin_sql("UPDATE gateway.suspensions SET until = now() WHERE account_id = %s", ana.id)
    await eventually(is_lifted)
    await crowd.device().LogIn(username=ana.username, password=PASSWORD)


async def test_the_command_warns_only_of_a_guest_and_erasure_drops_the_end(crowd, cardclash, stack):
    guest, ana, operator = await crowd.guest(), await member(crowd), operator_of(crowd)
    for player, warns in ((guest, True), (ana, False)):
        words = "admin", "suspend", player.id, "--reason", "abuse", "--days", 3, "--after-match"
        result = await cardclash("run", *words, "--json")
        assert ("cannot come back" in result.stderr) == warns
        assert json.loads(result.stdout)["suspended_at"]
    assert (await cardclash("json", "admin", "player", ana.id))["suspension_reason"] == "abuse"
    for until_ms in (-1, 1, 2**62):
        wrong = operator.SetSuspended(
            player_id=ana.id, suspended=True, reason="r", until_ms=until_ms
        )
        assert await outcome(wrong) == "INVALID_REQUEST"

    await operator.ErasePlayer(player_id=guest.id, reason="asked")
    # As release 0.1.0 lifts one.
    stack.admin_sql("UPDATE gateway.accounts SET suspended_at = NULL WHERE id = %s", ana.id)
    left = "SELECT FROM gateway.suspensions WHERE account_id IN (%s, %s)"
    assert not stack.admin_sql(left, guest.id, ana.id)


async def test_agents_who_refund_at_once_pay_once_and_every_audit_agrees(
    crowd, cardclash, stack, tmp_path
):
    ana, bo = await crowd.guests(2)
    agents = [await member(crowd, "SUPPORT", gateway) for gateway in (1, 2)]
    await start(ana, bo)
    asked = {"match_id": ana.match_id, "reason": "Ticket 9"}
    assert await outcome(agents[0].RefundMatch(**asked)) == "MATCH_LIVE"
    assert await outcome(agents[0].RefundMatch(match_id=new_id(), reason="r")) == "NO_SUCH_MATCH"
    match_id = await concede(ana, bo)
    assert sum(day.net for day in (await ana.GetNetResults()).days) == -FEE
    await asyncio.sleep(0.01)
    between = iso(now_ms())

    answers = await asyncio.gather(*(agent.RefundMatch(**asked) for agent in agents * 4))
    assert sorted(answer.is_repeat for answer in answers) == [False] + 7 * [True]
    assert all(answer.refund == answers[0].refund for answer in answers)
    assert (await cardclash("json", "admin", "refund", match_id, "--reason", "again"))["repeat"]
    assert [await ana.balance(), await bo.balance()] == [GRANT, GRANT + FEE]
    line = (await ana.GetStatement()).entries[0]
    assert (line.kind, line.match_id) == (wallet_pb2.TRANSFER_KIND_ADJUSTMENT, match_id)
    weeks = (await ana.GetNetResults()).weeks
    assert [sum(getattr(w, f) for w in weeks) for f in ("matches", "fees", "net")] == [1, FEE, 0]
    view = "SELECT account, amount, reason FROM wallet.match_refunds WHERE match_id = %s"
    assert stack.sql(view, match_id) == [(f"player:{ana.id}", FEE, "Ticket 9")]
    assert metric(stack, "cardclash_refunded_coins_total", "wallet") >= FEE

    assert "gave the fee of 100 coins back" in await cardclash("text", "audit", "replay", match_id)
    for period, is_in in ((["--deep"], 1), (["--from", between], 1), (["--to", between], 0)):
        books = await cardclash("json", "audit", "reconcile", *period)
        assert [one["match_id"] for one in books["match_refunds"]].count(match_id) == is_in
    file = tmp_path / "export.jsonl"
    for scope in (["--to", between], ["--from", between], [match_id]):
        file.write_text(await cardclash("text", "audit", "export", *scope))
        verdict = await cardclash("text", "audit", "verify", file)
        assert ("refunded by staff" in verdict) == (scope[0] == "--from")

    [match] = read_export(file.read_text().splitlines())
    for forge in (
        lambda e: e._replace(amount=2 * e.amount),
        lambda e: e._replace(account=e.account.replace(ana.id, bo.id)),
        lambda e: e._replace(account=e.account.replace("house", f"player:{bo.id}")),
    ):
        entries = [forge(e) if e.kind == "adjustment" else e for e in match.ledger.entries]
        forged = replace(match, ledger=match.ledger._replace(entries=entries))
        with pytest.raises(WrongEventError, match="adjustment"):
            verify_exported(forged)


@pytest.mark.usefixtures("one_day")
async def test_refunds_at_once_cannot_pass_an_agents_cap(crowd, cardclash, stack):
    ana, bo = await crowd.guests(2)
    sam = await member(crowd, "SUPPORT")
    match_ids = [await lost_match(ana, bo) for _ in range(3)]
    calls = (outcome(sam.RefundMatch(match_id=id, reason="lag")) for id in match_ids)
    outcomes = await asyncio.gather(*calls)
    assert sorted(outcomes) == ["DAILY_CAP_REACHED", "OK", "OK"]
    last = match_ids[outcomes.index("DAILY_CAP_REACHED")]
    assert not (await cardclash("json", "admin", "refund", last, "--reason", "lag"))["repeat"]
    assert await ana.balance() == GRANT

    miscount = "UPDATE wallet.refunded_matches SET coins = coins + %s WHERE match_id = %s"
    stack.admin_sql(miscount, 1, last)
    books = await cardclash("json", "audit", "reconcile", code=1)
    stack.admin_sql(miscount, -1, last)
    assert [(p["code"], p["match_id"]) for p in books["problems"]] == [
        ("unexplained_transfer", last)
    ]


class Undone(Exception):
    pass


async def test_net_results_stop_at_old_entries_and_at_their_limit(stack):
    db, since = Database(stack.database_url("wallet"), "wallet", 1), date(2026, 3, 2)
    add = text("""
        INSERT INTO wallet.entries (transfer_id, amount, balance, at, match_id, kind, account)
        SELECT -n, side, nullif(side, 1) * 0, CAST(:day AS date), gen_random_uuid(), 'fee', account
        FROM generate_series(CAST(:low AS int), :high) n,
            (VALUES (-1, 'ana'), (1, 'mint')) sides (side, account)""")
    with suppress(Undone):
        async with db.transaction() as sql:
            await sql.execute(add, day=since - DAY, low=5, high=6)
            await sql.execute(add, day=since, low=3, high=4)
            await sql.execute(add, day=since + DAY, low=1, high=2)
            days = [Result(since, 2, 2, -2), Result(since + DAY, 2, 2, -2)]
            assert await days_since(sql, "ana", since, most=5) == (days, since)
            assert (await days_since(sql, "ana", since, most=3))[1] == since + DAY
            raise Undone
    await db.close()
