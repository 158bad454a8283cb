"""What a release has stored opens whole: its data directory, its backup and its export."""

import asyncio
import copy
import json
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from cardclash_cards import shipped_set
from tests.ops.tools import run
from tests.release.versions import THIS_VERSION, Version, installed
from tests.stack.commands import wait_until
from tests.support.seals import assert_sealed

# The first run installs the release.
pytestmark = pytest.mark.timeout(600)

STAFF_CHANGES = [
    ("credit", "ana", "77", "--reason=a prize", "--key=once"),
    ("role", "bob", "support"),
    ("suspend", "cyd", "--reason=cheating"),
    ("pause", "--fee=10000"),
]


@dataclass
class Legacy:
    """What a release has left behind, and what its players and staff saw last."""

    version: Version
    folder: Path
    log_ins: dict
    seen_by_players: dict
    seen_by_staff: dict
    live_match_id: str
    day: date


def players(version, command, stack, *arguments):
    return json.loads(run(*version.players(command, stack.grpc, *map(json.dumps, arguments))))


def seen_by_staff(version, stack, seen_by_players):
    def answer(*arguments):
        return version.answer(*arguments, data_dir=stack.data_dir)

    history = seen_by_players["ana"]["history"]
    changes = answer("audit", "calls", "--changes")["calls"]
    return {
        "changes": [call for call in changes if call["method"] != "Restore"],
        "pauses": answer("admin", "pauses"),
        "matches": answer("audit", "find", "--player=ana"),
        # One of each game.
        "replays": [answer("audit", "replay", match["id"]) for match in (history[0], history[-1])],
    }


@pytest.fixture(scope="module")
def legacy(release, tmp_path_factory):
    old, folder = installed(release), tmp_path_factory.mktemp("release")
    with old.up(folder / "data") as stack:
        log_ins = players(old, "settle_in", stack)
        for change in STAFF_CHANGES:
            old.run("admin", *change, data_dir=stack.data_dir)
        day = datetime.now(UTC).date()
        looked = players(old, "look", stack, log_ins)
        staff = seen_by_staff(old, stack, looked["seen"])
        old.run("audit", "export", "--all", "-o", folder / "export", data_dir=stack.data_dir)
        THIS_VERSION.run("audit", "export", "--all", "-o", folder / "ours", data_dir=stack.data_dir)
        live = players(old, "walk_away", stack)
        old.run("backup", folder / "backup", data_dir=stack.data_dir)
        # A worker that was stopped in good order would void the match, and leave us nothing to do.
        with stack.held_down("match"):
            stack.stop()
    assert looked["seen"]["cyd"] == "SUSPENDED"
    ana = looked["seen"]["ana"]
    assert [len(ana[part]) for part in ("history", "friends", "leaderboard")] == [3, 2, 4]
    log_ins = looked["log_ins"] | live["log_ins"]
    return Legacy(old, folder, log_ins, looked["seen"], staff, live["match_id"], day)


def without_suspended_leader(seen, stack):
    """Release 0.1.0 wrongly left a suspended player on the leaderboard."""
    [(cyd,)] = stack.admin_sql("SELECT id::text FROM gateway.accounts WHERE suspended_at NOTNULL")
    corrected = copy.deepcopy(seen)
    for name in corrected.keys() - {"cyd"}:
        leaders = corrected[name]["leaderboard"]
        [suspended] = [leader for leader in leaders if leader["player"]["id"] == cyd]
        leaders.remove(suspended)
    return corrected


def with_todays_starters(seen):
    """Starter decks come with the card set. A saved copy of an old one must stay as it was."""
    starters = {deck.id: deck.counts for deck in shipped_set().starter_decks}
    corrected = copy.deepcopy(seen)
    for name in corrected.keys() - {"cyd"}:
        for deck in corrected[name]["decks"]:
            if deck["starter"]:
                deck["cards"] = [
                    {"cardId": c, "copies": n} for c, n in starters[deck["id"]].items()
                ]
    return corrected


def assert_whole(stack, legacy):
    ending = "SELECT ending FROM match.results WHERE match_id = %s"
    assert wait_until(lambda: stack.sql(ending, legacy.live_match_id)) == [("server_restarted",)]
    stack.assert_books_balance()
    asyncio.run(assert_sealed(stack))
    assert wait_until(lambda: stack.admin_sql("SELECT player_id FROM match.ratings"))

    seen = players(legacy.version, "look", stack, legacy.log_ins)["seen"]
    for name in seen.keys() - legacy.seen_by_players.keys():
        absent = seen.pop(name)
        assert [match["id"] for match in absent["history"]] == [legacy.live_match_id]
        assert [int(entry["amount"]) for entry in absent["statement"]] == [100, -100, 10_000]
    expected = with_todays_starters(without_suspended_leader(legacy.seen_by_players, stack))
    if datetime.now(UTC).date() != legacy.day:  # midnight has reset it
        for name in seen.keys() - {"cyd"}:
            for each in (seen, expected):
                del each[name]["wallet"]["lossLimit"]["lostToday"]
    assert seen == expected
    assert "a prize" not in str(players(THIS_VERSION, "look", stack, legacy.log_ins))
    leaders = {(one["player"]["id"], int(one["xp"])) for one in seen["ana"]["leaderboard"]}
    ranked = "SELECT player_id::text, score FROM match.board_scores WHERE board = 'xp/all'"
    wait_until(lambda: set(stack.admin_sql(ranked)) == leaders)
    staff = seen_by_staff(THIS_VERSION, stack, seen)
    for call in staff["changes"]:
        del call["player_id"]  # a key that 0.1.0 lacks
    assert staff == legacy.seen_by_staff
    assert THIS_VERSION.answer("audit", "reconcile", "--deep", data_dir=stack.data_dir)["ok"]


@pytest.mark.parametrize("name", ["export", "ours"])
def test_its_export_verifies_and_so_does_ours_of_its_server(legacy, name):
    verdict = THIS_VERSION.answer("audit", "verify", legacy.folder / name)
    assert (verdict["ok"], verdict["matches"]) == (True, 5)
    assert "no_proofs" in [one["code"] for one in verdict["unchecked"]]


def test_its_backup_restores_whole(legacy, tmp_path):
    restored = THIS_VERSION.answer("restore", legacy.folder / "backup", data_dir=tmp_path / "data")
    assert restored["matches_under_way"] == 1
    with THIS_VERSION.up(tmp_path / "data") as stack:
        assert_whole(stack, legacy)


def test_its_data_directory_opens_whole_and_its_players_play_on(legacy):
    with THIS_VERSION.up(legacy.folder / "data") as stack:
        assert_whole(stack, legacy)
        export = THIS_VERSION.run("audit", "export", "--all", data_dir=stack.data_dir)
        first, *matches, _ = (legacy.folder / "export").read_text().splitlines()
        assert export.startswith(first.removesuffix("}"))
        assert export.splitlines()[1 : 1 + len(matches)] == matches
        (file := legacy.folder / "sealed").write_text(export)
        assert THIS_VERSION.answer("audit", "verify", file)["sealed"] == 6
        assert legacy.version.answer("audit", "verify", file)["matches"] == 6

        returning = players(legacy.version, "come_back", stack)
        assert {seat["reason"] for seat in returning["played"]} <= {"WON", "DRAWN"}
        assert returning["xp_gained"] == sum(seat["xp"] for seat in returning["played"]) > 0
        stack.assert_books_balance()
