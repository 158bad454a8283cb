"""`cardclash admin void`, on healthy matches and on those whose logs cannot be read."""

import asyncio
import hashlib
import json
from contextlib import AsyncExitStack

import pytest

from cardclash import Client, EndReason, Mode, Outcome
from cardclash_proto.v1 import match_pb2
from cardclash_runtime.ids import new_id
from tests.audit.running import Commands
from tests.support.operator import metric, operator_of
from tests.support.players import eventually, form, play_turn, refused

SETTINGS = {"lease_s": 3}
GRANT = 10_000
WHY = "--reason", "Ticket 7"

_ROW = "WHERE match_id = %s AND seq = (SELECT {}(seq) FROM match.log WHERE match_id = %s)"
_FIRST, _LAST = _ROW.format("min"), _ROW.format("max")
DAMAGE = {
    "no event": f"UPDATE match.log SET events = '\\x0a0100' {_FIRST}",
    "no row": f"UPDATE match.log SET events = '\\xff' {_LAST}",
    "another hash": f"UPDATE match.log SET head = 'another' {_LAST}",
    "start deleted": f"DELETE FROM match.log {_FIRST}",
    "all deleted": "DELETE FROM match.log WHERE match_id IN (%s, %s)",
}


@pytest.fixture
def cardclash(stack):
    commands = Commands(data_dir=stack.data_dir)
    return lambda how, *words, **more: asyncio.to_thread(getattr(commands, how), *words, **more)


def rows_of(stack, match_id):
    query = "SELECT events FROM match.log WHERE match_id = %s AND seq >= 0 ORDER BY seq"
    return [bytes(events) for (events,) in stack.admin_sql(query, match_id)]


async def void_at_once(crowd, *match_ids):
    voids = (operator_of(crowd).VoidMatch(match_id=m, reason="a test") for m in match_ids)
    return [answer.match for answer in await asyncio.gather(*voids)]


async def until_unreadable(crowd, count):
    async def listed():
        stuck = (await operator_of(crowd).ListStuck(older_than_s=600)).stuck
        return sum(one.kind == "unreadable" for one in stuck) == count

    await eventually(listed)


async def test_a_healthy_match_is_voided_once_and_another_goes_on(crowd, cardclash, fee):
    players, others = await crowd.quick_match(fee), await crowd.quick_match(fee)
    await play_turn(*players)
    match_id = players[0].match_id

    once, again = await void_at_once(crowd, match_id, match_id)
    first = await cardclash("json", "admin", "void", match_id.upper(), *WHY)

    assert once == again
    assert (first["match_id"], first["refund_each"], first["log"]) == (match_id, fee, "whole")
    for player in players:
        assert (await player.feed.ending()).reason == match_pb2.END_REASON_SERVER_RESTARTED
        assert (await player.feed.settlement()).balance == GRANT
    assert (await cardclash("json", "audit", "replay", match_id))["verified"]
    call = (await operator_of(crowd).ListAdminCalls(changes_only=True)).calls[0]
    assert (call.method, call.outcome) == ("VoidMatch", "OK")
    assert json.loads(call.request) == {"match_id": match_id, "reason": "Ticket 7"}
    assert metric(crowd.stack, "cardclash_void_orders_total", "match") == 1

    await asyncio.gather(*(player.play_out() for player in others))
    refusal = await cardclash("refusal", "admin", "void", others[0].match_id, *WHY)
    assert "has already ended" in refusal


async def test_an_unknown_match_a_missing_reason_and_a_player_are_refused(crowd, cardclash):
    assert "no match with that id" in await cardclash("refusal", "admin", "void", new_id(), *WHY)
    assert "not a match id" in await cardclash("refusal", "admin", "void", "seven", *WHY)
    with refused("INVALID_REQUEST"):
        await operator_of(crowd).VoidMatch(match_id=new_id(), reason=" ")
    with refused("FORBIDDEN"):
        await (await crowd.guest()).VoidMatch(match_id=new_id(), reason="I am losing")


async def test_unreadable_matches_are_listed_refunded_and_accounted_for(
    crowd, stack, cardclash, fee, tmp_path
):
    healthy, mended = await crowd.quick_match(fee), await crowd.quick_match(fee)
    damaged = {how: await crowd.quick_match(fee) for how in DAMAGE}
    async with AsyncExitStack() as clients:
        sdk = await clients.enter_async_context(Client(stack.grpc))
        await sdk.account.sign_in_as_guest()
        practice = await sdk.practice(Mode.REVEALED)
        await practice.wait_for(lambda: practice.state.turn == 1)
        for how, players in damaged.items():
            await play_turn(*players)
            stack.admin_sql(DAMAGE[how], *[players[0].match_id] * 2)
        stack.admin_sql(DAMAGE["no event"], practice.id, practice.id)
        start = rows_of(stack, mended[0].match_id)[0]
        stack.admin_sql(DAMAGE["no event"], *[mended[0].match_id] * 2)
        ids = [practice.id, *(players[0].match_id for players in damaged.values())]
        evidence = {match_id: rows_of(stack, match_id) for match_id in ids}

        await asyncio.to_thread(stack.restart, "match")

        assert (await healthy[0].feed.settlement()).coins == fee
        await until_unreadable(crowd, len(ids) + 1)
        assert f"cardclash admin void {ids[1]}" in await cardclash("text", "admin", "stuck", code=1)
        assert metric(stack, "cardclash_unreadable_matches", "match") == len(ids) + 1
        with refused("ALREADY_ACTIVE"):
            await damaged["no row"][0].JoinQueue(format=form(fee))

        stack.admin_sql(
            f"UPDATE match.log SET events = %s {_FIRST}", start, *[mended[0].match_id] * 2
        )
        voided = await void_at_once(crowd, mended[0].match_id, *ids)
        assert [match.ending.play_missing for match in voided] == [False, *[True] * len(ids)]
        assert (await cardclash("json", "admin", "void", ids[1], *WHY))["log"] == "stand-in"

        result = await practice.result()
        assert (result.outcome, result.reason) == (Outcome.VOID, EndReason.SERVER_RESTARTED)
        assert result.fairness is None

    for players in damaged.values():
        for player in players:
            assert (await player.feed.ending()).play_missing
            assert (await player.feed.settlement()).balance == GRANT
    back = crowd.device(damaged["all deleted"][0].session)
    await back.watch()
    assert not back.feed.snapshot.HasField("match")
    assert (await back.GetMatch(match_id=ids[-1])).match.state.ending.play_missing
    await back.CreateLobby(format=form(fee))
    await until_unreadable(crowd, 0)

    history = (await back.ListMatches()).matches
    await cardclash("text", "admin", "rebuild")
    assert (await back.ListMatches()).matches == history
    assert [summary.ending.play_missing for summary in history] == [True]
    await cardclash("text", "audit", "export", "--all", "-o", tmp_path / "all.jsonl")
    verdict = await cardclash("json", "audit", "verify", tmp_path / "all.jsonl")
    books = await cardclash("json", "audit", "reconcile", "--deep")
    assert sorted(verdict["stand_ins"]) == sorted(books["stand_ins"]) == sorted(ids)
    assert "only a stand-in" in await cardclash("text", "audit", "verify", tmp_path / "all.jsonl")
    assert "could not read its record" in await cardclash("text", "audit", "replay", ids[1])
    assert {match_id: rows_of(stack, match_id) for match_id in ids} == evidence
    proof = damaged["no row"][0].feed.state.proof
    assert proof.seed[16:] == hashlib.sha256(b"".join(evidence[ids[2]])).digest()[:16]
    assert "crashed" not in stack.log("match")
    assert metric(stack, "cardclash_internal_errors_total", "match") == 0
