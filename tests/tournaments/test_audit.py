"""An auditor's commands on a tournament that was really played, and on a superuser's edits."""

import asyncio
import json
from contextlib import suppress
from types import SimpleNamespace

import pytest

from cardclash import Client, Mode, RefusedError
from cardclash_audit.connection import Access, connect
from cardclash_proto.v1 import tournaments_pb2 as api
from cardclash_proto.v1.common_pb2 import Format
from cardclash_proto.v1.tournaments_pb2_grpc import TournamentServiceStub
from cardclash_runtime.ids import new_id, now_ms
from tests.audit.running import Commands
from tests.support.edits import planted
from tests.support.seals import assert_sealed
from tests.support.stack import Stack


@pytest.fixture(scope="module")
def stack():
    with Stack({"tournament_countdown_s": 0}) as stack:
        yield stack


@pytest.fixture(scope="module")
def cardclash(stack):
    return Commands(data_dir=stack.data_dir)


async def _schedule(admin):
    format = Format(game=Mode.REVEALED.game, mode=Mode.REVEALED, fee=10)
    terms = api.TournamentTerms(name="Cup", format=format, size=4, house_coins=60)
    request = api.ScheduleTournamentRequest(terms=terms, starts_at_ms=now_ms() + 3_600_000)
    return (await admin.call(lambda stub: stub.ScheduleTournament, request)).tournament


async def _enter(player, cup):
    request = api.EnterTournamentRequest(tournament_id=cup.id)
    await player.call(TournamentServiceStub, lambda stub: stub.EnterTournament, request)


async def _play(stack):
    """One is played, in which each seat 1 leaves. One is called off, and one stays open."""
    async with connect(Access.local(stack.data_dir)) as admin, asyncio.timeout(120):
        players = [Client(admin.client.address) for _ in range(4)]
        played, off, still_open = [await _schedule(admin) for _ in range(3)]
        for player in players:
            await player.account.sign_in_as_guest()
            await player.connect()
            while not await player.wallet.balance():
                await asyncio.sleep(0.05)
        for cup in off, still_open:
            await _enter(players[0], cup)
        call_off = api.CallOffTournamentRequest(tournament_id=off.id, reason="rain")
        await admin.call(lambda stub: stub.CallOffTournament, call_off)
        for player in players:
            await _enter(player, played)
        for cup in played, off:
            review = api.ReviewTournamentRequest(tournament_id=cup.id)
            while not (await admin.call(lambda s: s.ReviewTournament, review)).tournament.settled:
                for match in [player.match for player in players]:
                    if match and match.seat:
                        with suppress(RefusedError):
                            await match.leave()
                await asyncio.sleep(0.1)
        token = players[0].account.session.access_token
        await asyncio.gather(*(player.close() for player in players))
    await assert_sealed(stack)
    return SimpleNamespace(played=played, off=off, open=still_open, token=token)


@pytest.fixture(scope="module")
def cups(stack):
    return asyncio.run(_play(stack))


def unchecked(verdict):
    return {one["code"] for one in verdict["unchecked"]}


def test_a_tournament_verifies_by_its_id_and_offline_under_the_seals(cardclash, cups, tmp_path):
    verdict = cardclash.json(
        "audit", "verify", cups.played.id, "--fingerprint", cups.played.fingerprint.hex()
    )
    assert verdict["sealed"] == verdict["matches"] >= 3
    assert verdict["tournaments"][0]["pool"] == 100
    assert unchecked(verdict) == {"key_from_file", "no_period"}
    assert "wins 70" in cardclash.text("audit", "replay", cups.played.id)
    assert "live" in cardclash.refusal("audit", "verify", cups.open.id).lower()
    assert "no finished match" in cardclash.refusal("audit", "verify", new_id())

    file = tmp_path / "all.jsonl"
    cardclash.run("audit", "export", "--all", "-o", file)
    verdict = cardclash.json("audit", "verify", file)
    assert [one["state"] for one in verdict["tournaments"]] == ["called off", "finished"]
    assert unchecked(verdict) <= {"key_from_file", "period_not_closed"}

    # Another legal pool: it lacks the fee that went back, and its refund.
    lines = [json.loads(line) for line in file.read_text().splitlines()]
    pool = lines[1]["ledger"]
    house = {entry["transfer_id"] for entry in pool["entries"] if entry["account"] == "house"}
    pool["entries"] = [entry for entry in pool["entries"] if entry["transfer_id"] not in house]
    file.write_text("\n".join(map(json.dumps, lines)))
    assert "was sealed, but the export lacks it" in cardclash.text("audit", "verify", file, code=1)


def test_an_entrant_checks_the_draw_and_its_own_matches(cardclash, cups):
    verdict = cardclash.but(token=cups.token).json("audit", "verify", cups.played.id)
    assert verdict["tournaments"][0]["players"] == 4
    assert {"no_pool", "some_matches"} <= unchecked(verdict)


def test_the_books_agree_and_show_each_pool(cardclash, cups):
    books = cardclash.json("audit", "reconcile", "--deep")
    rows = {row.pop("tournament_id"): [*row.values()] for row in books["tournaments"]}
    assert rows == {
        cups.played.id: ["paid", 0, 100, -100, 0],
        cups.off.id: ["refunded", 0, 0, 0, 0],
        cups.open.id: ["live", 0, 70, 0, 70],
    }
    pools = next(row for row in books["ledger"] if row["account"] == "pools")
    assert (pools["entries"], pools["prizes"], pools["closing"]) == (170, -100, 70)
    assert f'70,0,"{cups.open.id}"' in cardclash.text("audit", "reconcile", "--csv")


EDITS = {
    "missing_match missing_prize pool_not_empty rewritten_record settled_early": """
        DELETE FROM match.endings WHERE match_id IN (SELECT match_id FROM match.endings LIMIT 1);
        DELETE FROM wallet.entries WHERE kind = 'prize' AND abs(amount) = 30;
        UPDATE wallet.pool_closes SET head = 'x' WHERE pool_id = '{off}';
        INSERT INTO wallet.pool_closes VALUES ('{open}', now(), '', '{{}}', '{{}}')""",
    "missing_tournament stray_match invalid_record": """
        DELETE FROM matchmaker.tournaments WHERE id = '{played}';
        UPDATE matchmaker.tournament_events SET event = event || '\\x0801'::bytea
        WHERE tournament_id = '{off}' AND number = 1""",
}


@pytest.mark.parametrize("codes", EDITS)
def test_reconcile_names_each_edit(stack, cardclash, cups, codes):
    more = "wallet.pool_closes", "matchmaker.tournaments", "matchmaker.tournament_events"
    ids = {"played": cups.played.id, "off": cups.off.id, "open": cups.open.id}
    with planted(stack, EDITS[codes], also=more, **ids):
        problems = cardclash.json("audit", "reconcile", "--patience", 0, code=1)["problems"]
    assert set(codes.split()) <= {problem["code"] for problem in problems}, problems
