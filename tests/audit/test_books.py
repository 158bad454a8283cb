"""Finding, exporting and reconciling stored matches, with a superuser's edits among them."""

import asyncio
import csv
import io
import json
from types import SimpleNamespace

import pytest

from cardclash_audit import records
from cardclash_audit.connection import Access, connect
from cardclash_audit.reconcile import reconcile_stack
from cardclash_engine.table.events import Kind
from cardclash_log.chain import head_of
from cardclash_log.review.times import iso
from cardclash_proto.bus.v1.events_pb2 import MatchEnded
from cardclash_proto.log.v1.log_pb2 import Append
from cardclash_proto.v1.admin_pb2 import Period
from tests.audit.running import Commands
from tests.stack.commands import wait_until
from tests.support.bulk import GRANT, Loader
from tests.support.edits import planted
from tests.support.matches import NEW_YEAR_MS, Play, played
from tests.support.seals import assert_sealed
from tests.support.stack import Stack

HOUR_MS = 3_600_000
NEW_YEARS_DAY = ("--during", "2026-01-01")
# With their players' grants, enough for two pages of the ledger and of its accounts.
MANY, PLAYERS = 1100, 2001


@pytest.fixture(scope="module")
def stack():
    with Stack() as stack:
        yield stack


@pytest.fixture(scope="module")
def cardclash(stack):
    return Commands(data_dir=stack.data_dir)


@pytest.fixture(scope="module")
def day(stack):
    """Six matches end on New Year's Day, and one more begins in its last second."""
    with Loader(stack.admin_database_url) as loader:
        people = loader.add_players(4, NEW_YEAR_MS - HOUR_MS, "=1+{} [red]\x1b[2J")
        plays = {
            "overnight": (played(seed=1), -1000),
            "won": (played(seed=2, fee=500), HOUR_MS),
            "void": (played("restart"), 2 * HOUR_MS),
            "teams": (played(mode="2v2"), 3 * HOUR_MS),
            "cardz": (played("leaves", mode="1v1"), 4 * HOUR_MS),
            "friendly": (played(kind=Kind.FRIENDS, fee=0), 5 * HOUR_MS),
            "late": (played(seed=3), 24 * HOUR_MS - 1000),
        }
        ids = {
            name: loader.store(play, people, NEW_YEAR_MS + after_ms)
            for name, (play, after_ms) in plays.items()
        }
    asyncio.run(assert_sealed(stack))
    return SimpleNamespace(people=people, **ids)


def test_a_new_stack_reconciles_with_no_options_and_gains_no_player(stack, cardclash):
    assert cardclash.json("audit", "reconcile")["matches"] == 0
    assert stack.admin_sql("SELECT FROM gateway.accounts") == []
    assert {row.account for row in stack.sql("SELECT account FROM wallet.ledger")} == {
        "mint",
        "house",
    }


def test_a_period_shows_its_balances_and_the_pots_that_straddle_it(cardclash, day):
    books = cardclash.json("audit", "reconcile", *NEW_YEARS_DAY, "--deep")
    ledger = {row.pop("account"): row for row in books["ledger"]}
    assert (books["ok"], books["matches"]) == (True, 6)
    assert ledger["pots"] == {
        "opening": 200,
        "grants": 0,
        "adjustments": 0,
        "fees": 2000,
        "payouts": -1800,
        "refunds": -200,
        "closing": 200,
    }
    assert books["logs"] == {"account": "pots", **ledger["pots"]}
    assert ledger["players"]["opening"] == 4 * GRANT - 200
    assert sorted(tuple(pot.values()) for pot in books["open_pots"]) == [
        (day.overnight, 200, 0, "settled"),
        (day.late, 0, 200, "settled"),
    ]


def test_one_period_closes_where_the_next_opens_wherever_they_meet(cardclash, day):
    fee_ms = NEW_YEAR_MS + HOUR_MS - 5
    for cut_ms, in_pots in ((fee_ms, 0), (fee_ms + 1, 1000)):
        before = cardclash.json("audit", "reconcile", "--to", iso(cut_ms))
        after = cardclash.json("audit", "reconcile", "--from", iso(cut_ms))
        assert [row["closing"] for row in before["ledger"]] == [
            row["opening"] for row in after["ledger"]
        ]
        assert before["logs"]["closing"] == in_pots


def test_a_pot_that_is_open_throughout_a_period_is_shown(cardclash, day):
    books = cardclash.json(
        "audit", "reconcile", "--from", "2026-01-01 1:00:01", "--to", "2026-01-01 1:00:02"
    )
    assert [tuple(pot.values()) for pot in books["open_pots"]] == [(day.won, 1000, 1000, "settled")]


def test_the_books_come_as_a_table_and_as_csv(cardclash, day):
    assert cardclash.text("audit", "reconcile").endswith("OK: the logs and the ledger agree.\n")
    rows = list(
        csv.DictReader(io.StringIO(cardclash.text("audit", "reconcile", *NEW_YEARS_DAY, "--csv")))
    )
    assert [row["section"] for row in rows] == ["ledger"] * 4 + ["logs"] + ["open_pots"] * 2
    assert (rows[2]["account"], rows[2]["payouts"]) == ("pots", "-1800")


OF = "match_id = '{match}'"
PAY_AGAIN = (
    "INSERT INTO wallet.entries SELECT transfer_id + 1000, amount, balance + amount, {at}, "
    f"match_id, kind, account FROM wallet.entries WHERE {OF} AND kind = 'payout'"
)
UNSETTLE = f"""
    DELETE FROM wallet.entries WHERE {OF} AND kind <> 'fee';
    DELETE FROM wallet.settlements WHERE {OF};
    INSERT INTO wallet.open_pots VALUES ('{{match}}', now() + interval '1 day', 200, '');"""
DELETE_MATCH = f"DELETE FROM match.log WHERE {OF}; DELETE FROM match.endings WHERE {OF};"


@pytest.mark.parametrize(
    ("code", "match", "edit"),
    [
        ("double_payout", "won", PAY_AGAIN.replace("{at}", "at")),
        ("double_payout", "teams", PAY_AGAIN.replace("{at}", "now()")),
        ("missing_refund", "void", f"DELETE FROM wallet.entries WHERE {OF} AND kind = 'refund'"),
        ("missing_refund", "void", UNSETTLE),
        ("missing_payout", "cardz", UNSETTLE),
        ("missing_fee", "won", f"DELETE FROM wallet.entries WHERE {OF} AND kind = 'fee'"),
        (
            "wrong_payout",
            "won",
            f"UPDATE wallet.entries SET account = 'house' WHERE {OF} "
            "AND kind = 'payout' AND amount > 0",
        ),
        ("missing_match", "won", DELETE_MATCH),
        ("orphan_pot", "won", DELETE_MATCH + UNSETTLE),
        ("missing_log", "won", f"DELETE FROM match.log WHERE {OF}"),
        ("missing_result", "won", f"DELETE FROM match.endings WHERE {OF}"),
        ("missing_settlement", "won", f"DELETE FROM wallet.settlements WHERE {OF}"),
        (
            "orphan_match",
            "won",
            f"DELETE FROM wallet.entries WHERE {OF}; DELETE FROM wallet.settlements WHERE {OF}",
        ),
        ("rewritten_log", "friendly", f"DELETE FROM match.log WHERE {OF} AND seq = 1"),
        ("damaged_log", "won", f"UPDATE match.log SET events = 'junk' WHERE {OF} AND seq = 1"),
        ("wrong_result", "won", f"UPDATE match.endings SET winners = ARRAY['house'] WHERE {OF}"),
        ("unbalanced_transfer", "won", f"DELETE FROM wallet.entries WHERE {OF} AND amount = 1000"),
    ],
    ids=lambda value: value if " " not in value else "",
)
def test_a_planted_edit_is_named_with_its_match(stack, cardclash, day, code, match, edit):
    with planted(stack, edit, match=getattr(day, match)):
        problems = cardclash.json("audit", "reconcile", code=1)["problems"]
    assert (code, getattr(day, match)) in [(p["code"], p["match_id"]) for p in problems]
    # The running balances after an edited entry break too, and those may be other matches'.
    assert {p["match_id"] for p in problems if "balance" not in p["code"]} == {getattr(day, match)}


def test_a_log_rewritten_to_another_legal_one_is_caught_by_the_settlements_head(stack, day):
    forged = Play(
        2, fee=500, people=day.people, match_id=day.won, started_at_ms=NEW_YEAR_MS + HOUR_MS
    )
    events = forged.deal().turn(idle=[0]).finish().stored
    edit = (
        f"DELETE FROM match.log WHERE {OF}; INSERT INTO match.log VALUES ('{{match}}', 0, "
        f"'\\x{head_of(events).hex()}', '\\x{Append(events=events).SerializeToString().hex()}')"
    )
    with planted(stack, edit, match=day.won):
        first, *_ = reconcile_stack(stack.data_dir, deep=True).problems
    assert (first.code, first.match_id) == ("rewritten_log", day.won)
    assert "its settlement recorded" in first.detail


@pytest.mark.parametrize(
    ("codes", "edit"),
    [
        (
            ["wrong_balance"],
            "UPDATE wallet.accounts SET balance = balance + 5 WHERE account = '{who}'",
        ),
        (
            ["unexplained_transfer", "unsealed_transfer"],
            "UPDATE wallet.accounts SET balance = balance + 5 WHERE account = '{who}';"
            "INSERT INTO wallet.entries (transfer_id, kind, account, amount, balance) "
            "SELECT 999, 'grant', account, 5, balance FROM wallet.accounts WHERE account = '{who}' "
            "UNION SELECT 999, 'grant', 'mint', -5, NULL",
        ),
    ],
    ids=["balance", "grant"],
)
def test_coins_from_nowhere_are_named_with_their_account(stack, day, codes, edit):
    who = f"player:{day.people[0]}"
    with planted(stack, edit, who=who):
        assert [(p.code, p.account) for p in reconcile_stack(stack.data_dir).problems] == [
            (code, who) for code in codes
        ]


def test_matches_are_found_by_player_time_game_fee_and_ending(cardclash, day):
    def found(*filters):
        return [row["match_id"] for row in cardclash.json("audit", "find", *filters)["matches"]]

    assert found("--player", day.people[3]) == [day.teams]
    assert found("--game", "clash-cardz") == [day.cardz, day.teams]
    assert found("--fee", 0) == [day.friendly]
    assert found("--ending", "left", "--ending", "server_restarted") == [day.cardz, day.void]
    assert found("--from", "2026-01-01 1:00", "--to", "2026-01-01 3:00") == [day.void, day.won]
    assert found("--player", day.people[0], "--to", "2026-01-01 3:00", "--fee", 500) == [day.won]


def test_a_players_name_is_harmless_in_a_terminal_and_a_spreadsheet(cardclash, day):
    shown = [
        cardclash.text("audit", "find"),
        cardclash.text("audit", "replay", day.won),
        cardclash.text("admin", "player", day.people[0]),
    ]
    assert all("=1+0 [red]\\x1b[2J" in text and "\x1b" not in text for text in shown)
    row = next(csv.DictReader(io.StringIO(cardclash.text("audit", "find", "--csv"))))
    assert row["names"].startswith("'=1+0")


def test_a_match_exports_and_replays_with_its_ledger(cardclash, day, tmp_path):
    file = tmp_path / "teams.jsonl"
    cardclash.run("audit", "export", day.teams.upper(), "-o", file)
    assert cardclash.json("audit", "verify", file)["ok"]
    assert "=1+" not in file.read_text()
    for source in (file, day.teams):
        amounts = [entry["amount"] for entry in cardclash.json("audit", "replay", source)["ledger"]]
        assert amounts == [-100] * 4 + [400, -400, 200, 200]


def test_an_unknown_match_is_refused_and_spoils_no_file(cardclash, tmp_path):
    file, unknown = tmp_path / "kept.jsonl", "00000000-0000-4000-8000-000000000000"
    file.write_text("kept")
    assert f"no finished match {unknown}" in cardclash.refusal(
        "audit", "export", unknown, "-o", file
    )
    assert [kept.read_text() for kept in tmp_path.iterdir()] == ["kept"]
    assert "cannot write" in cardclash.refusal("audit", "export", "--all", "-o", tmp_path / "a/b")


def test_logs_longer_than_a_message_arrive_whole(stack, day):
    padding = [bytes([n % 256]) * 1000 for n in range(1100)]
    stored = Append(events=padding).SerializeToString()
    edit = f"INSERT INTO match.log SELECT match_id, 999, '', '\\x{stored.hex()}' FROM match.endings"

    async def fetch():
        async with connect(Access.local(stack.data_dir)) as admin:
            found = [record async for record in records.ended_in(admin, Period())]
            return [*found, await records.finished(admin, day.won)]

    with planted(stack, edit):
        assert [record.events[-1100:] == padding for record in asyncio.run(fetch())] == [True] * 8


def test_many_pages_lose_and_repeat_nothing(stack, cardclash, day):
    with Loader(stack.admin_database_url) as loader:
        loader.store_many(
            MANY, [played("leaves early"), played("leaves", bots=[1])], players=PLAYERS
        )
        loader.store_many(150, [played("expired")], players=4, every_ms=0)
    books = reconcile_stack(stack.data_dir)
    assert (books.problems, books.matches) == ([], 7 + MANY + 150)
    assert books.seals[0].leaves + books.seals[0].waiting >= books.matches
    lines = cardclash.text("audit", "export", "--all").splitlines()
    exported = [
        json.loads(line)["match_id"] for line in lines if line.startswith('{"type":"match"')
    ]
    found = cardclash.json("audit", "find", "--limit", 5000)["matches"]
    assert exported == [row["match_id"] for row in reversed(found)]
    assert len(set(exported)) == books.matches


def test_history_and_standings_are_rebuilt_from_the_logs_alone(stack, cardclash, day):
    def answers():
        players = [cardclash.json("admin", "player", person) for person in day.people]
        wait_until(lambda: not stack.admin_sql("SELECT FROM match.unranked"))
        tables = (
            "match.history ORDER BY 1, 2, 3",
            "match.standings ORDER BY 1",
            "match.board_scores WHERE board = 'xp/all' ORDER BY 1",
            "match.board_counts WHERE board = 'xp/all' ORDER BY 3, 4",
        )
        return players, [stack.admin_sql(f"SELECT * FROM {table}") for table in tables]

    before = answers()
    assert all(before[1])
    stack.admin_sql(
        "TRUNCATE match.history, match.standings; UPDATE match.board_counts SET players = 77;"
        "UPDATE match.board_scores SET score = score + 1; INSERT INTO match.board_scores"
        " SELECT gen_random_uuid(), until_ms, score, board FROM match.board_scores"
    )
    assert answers() != before
    [(ended,)] = stack.sql("SELECT count(*) FROM match.results")
    assert cardclash.json("admin", "rebuild") == {"matches": ended}
    assert answers() == before


def test_the_export_of_a_free_match_is_pinned_by_its_results_head(cardclash, stack, day):
    other_head = "UPDATE match.endings SET announcement = %s WHERE match_id = %s"
    [(stored,)] = stack.admin_sql(
        "SELECT announcement FROM match.endings WHERE match_id = %s", day.friendly
    )
    ending = MatchEnded.FromString(stored)
    ending.head = bytes(32)
    stack.admin_sql(other_head, ending.SerializeToString(), day.friendly)
    try:
        assert not cardclash.json("audit", "replay", day.friendly, code=1)["verified"]
    finally:
        stack.admin_sql(other_head, stored, day.friendly)
    assert cardclash.json("audit", "replay", day.friendly)["verified"]
