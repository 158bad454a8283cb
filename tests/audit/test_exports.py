"""Exports that prove themselves, against edits of the file and of the database behind it."""

import asyncio
import copy
import json
import random
from dataclasses import replace
from types import SimpleNamespace

import pytest

from cardclash_audit import exporter
from cardclash_engine.table.commands import Leave
from cardclash_engine.table.events import Kind, Occupant, Payout
from cardclash_log import chain, codec
from cardclash_log.export import match_lines, read_export
from cardclash_log.payments import Ledger
from cardclash_log.review.times import iso
from cardclash_proto.bus.v1.events_pb2 import MatchEnded
from cardclash_proto.log.v1.log_pb2 import Append
from cardclash_runtime.ids import now_ms
from cardclash_seal.notes import Signer
from tests.audit.running import LATE_PICK, Commands, offline
from tests.stack.commands import wait_until
from tests.support.bulk import GRANT, Loader
from tests.support.edits import planted
from tests.support.matches import CLOCKS, NEW_YEAR_MS, Play, played, stored
from tests.support.seals import assert_sealed
from tests.support.stack import Stack

MINUTE_MS, HOUR_MS, DAY_MS = 60_000, 3_600_000, 86_400_000
DAY = ("--during", "2026-01-01")


def fill(loader):
    """In the order of their times. Two long matches straddle the day's edges."""
    people = loader.add_players(4, NEW_YEAR_MS - DAY_MS)
    long = Play(clocks=CLOCKS._replace(turn_ms=HOUR_MS)).deal().turn(idle=[0]).do(Leave(0))
    ids = {"before": loader.store(played("leaves"), people, NEW_YEAR_MS - 5 * HOUR_MS)}
    ids["overnight"] = loader.store(long, people, NEW_YEAR_MS - 30 * MINUTE_MS)
    loader.add_players(3, NEW_YEAR_MS + HOUR_MS)
    for n in range(6):
        ids[f"paid{n}"] = loader.store(played("leaves", n), people, NEW_YEAR_MS + (2 + n) * HOUR_MS)
    free = played("leaves", kind=Kind.FRIENDS, fee=0)
    ids["free"] = loader.store(free, people, NEW_YEAR_MS + 9 * HOUR_MS)
    ids["late"] = loader.store(long, people, NEW_YEAR_MS + DAY_MS - 30 * MINUTE_MS)
    return SimpleNamespace(people=people, **ids)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    with Stack() as stack:
        # As on an upgrade, old rows are then sealed first, and filed under their own times.
        with stack.held_down("match"), stack.held_down("wallet"):
            stack.admin_sql("TRUNCATE wallet.entries, wallet.credits, wallet.accounts CASCADE")
            with Loader(stack.admin_database_url) as loader:
                world = fill(loader)
            for schema in ("match", "wallet"):
                stack.admin_sql(
                    f"TRUNCATE {schema}.seal_leaves, {schema}.seal_heads, {schema}.seal_queue;"
                    f"UPDATE {schema}.seal_state SET backlog_after = ''"
                )
        stack.wait_until_ready()
        asyncio.run(assert_sealed(stack))
        world.stack, world.cardclash = stack, Commands(data_dir=stack.data_dir)
        world.file, world.keys = folder / "export.jsonl", folder / "keys.txt"
        world.keys.write_text(world.cardclash.text("audit", "keys"))
        world.lines = export(world, *DAY)
        yield world


def export(world, *arguments):
    return list(map(json.loads, world.cardclash.text("audit", "export", *arguments).splitlines()))


def save(world, lines):
    world.file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return world.file


def verify(world, lines, code=0, keys=True):
    options = ("--keys", world.keys) * keys
    return offline.json("audit", "verify", save(world, lines), *options, code=code)


def problems(world, lines, keys=True):
    return [(p["match_id"], p["problem"]) for p in verify(world, lines, 1, keys)["problems"]]


def unchecked(verdict):
    return {one["code"] for one in verdict["unchecked"]}


def place_of(lines, match_id):
    [at] = [n for n, line in enumerate(lines) if line.get("match_id") == match_id]
    return slice(at, at + 1 + lines[at]["events"])


def without(lines, *match_ids):
    lines = copy.deepcopy(lines)
    for match_id in match_ids:
        del lines[place_of(lines, match_id)]
        lines[-1]["matches"] -= 1
    return lines


def test_a_day_is_proved_whole_with_its_grants_and_the_matches_on_its_edges(world):
    verdict = verify(world, world.lines)
    assert (verdict["matches"], verdict["sealed"], verdict["unchecked"]) == (8, 8, [])
    assert verdict["periods"] == [
        {
            "from": "2026-01-01T00:00:00Z",
            "to": "2026-01-02T00:00:00Z",
            "complete": True,
            "grants": {"count": 3, "coins": 3 * GRANT},
            "adjustments": {"count": 0, "coins": 0},
            "match_refunds": {"count": 0, "coins": 0},
            "orders": {"count": 0, "coins": 0},
        }
    ]
    fee = world.lines[place_of(world.lines, world.overnight)][0]["ledger"]["entries"][0]
    assert fee["at_ms"] < NEW_YEAR_MS - 29 * MINUTE_MS
    after = export(world, "--during", "2026-01-02")
    assert [line["match_id"] for line in after if line["type"] == "match"] == [world.late]
    assert verify(world, world.lines + after)["sealed"] == 9


def test_an_export_up_to_now_has_the_latest_adjustment_and_says_that_it_is_not_closed(world):
    since = iso(now_ms() // 1000 * 1000)
    world.cardclash.run("admin", "credit", world.people[0], 77, "--reason", "a test", "--key", "k")
    asyncio.run(assert_sealed(world.stack))
    verdict = verify(world, export(world, "--from", since))
    [period] = verdict["periods"]
    assert (period["adjustments"], period["complete"]) == ({"count": 1, "coins": 77}, False)
    assert unchecked(verdict) == {"period_not_closed"}


def test_verify_says_what_it_could_not_check(world):
    verdict = verify(world, world.lines, keys=False)
    assert (verdict["keys"], unchecked(verdict)) == ("file", {"key_from_file"})
    assert "Not checked: the keys came from the file" in offline.text("audit", "verify", world.file)
    old = offline.json("audit", "verify", LATE_PICK)
    assert unchecked(old) == {"no_proofs", "no_period", "ledger_not_proved"}
    unsigned = copy.deepcopy(world.lines)
    for stretch in unsigned[-1]["sealed"]:
        stretch["checkpoint"] = ""
    verdict = verify(world, unsigned, keys=False)
    assert (unchecked(verdict), verdict["periods"][0]["complete"]) == ({"unsigned"}, False)
    assert "not signed" in problems(world, unsigned)[0][1]


def test_one_match_is_proved_without_any_others_leaves(world):
    lines = export(world, world.overnight)
    verdict = verify(world, lines)
    assert (verdict["sealed"], unchecked(verdict)) == (1, {"no_period"})
    leaves = [leaf for stretch in lines[-1]["sealed"] for leaf in stretch["leaves"]]
    assert [world.overnight in leaf for leaf in leaves] == [True, True]
    lines[1]["receipt"] = export(world, world.free)[1]["receipt"]
    assert world.free in problems(world, lines)[0][1]


def test_stripped_proofs_and_other_keys_fail_when_keys_are_given(world, tmp_path):
    stripped = copy.deepcopy(world.lines)
    del stripped[-1]["sealed"]
    as_old = [{"type": "export", "format": "cardclash-log", "version": 1}, *stripped[1:-1]]
    as_old.append({"type": "end", "matches": 8})
    for lines in (stripped, as_old, export(world, *DAY, "--no-proofs")):
        assert "lacks them, though --keys was given" in problems(world, lines)[0][1]
        assert "no_proofs" in unchecked(verify(world, lines, keys=False))
    other = tmp_path / "other.txt"
    other.write_text(f"{Signer.from_secret('cardclash/matches', 'another').key}\n")
    file = save(world, world.lines)
    assert "no trusted key" in offline.text("audit", "verify", file, "--keys", other, code=1)
    for text, cause in (("", "holds no key"), ("nonsense", "NAME+ID+BASE64")):
        other.write_text(text)
        assert cause in offline.refusal("audit", "verify", file, "--keys", other)


@pytest.mark.parametrize("names", [("paid0", "paid2", "paid3", "overnight"), ("free",)])
def test_matches_that_are_taken_out_are_named(world, names):
    gone = [getattr(world, name) for name in names]
    tables = "match.log", "match.endings", "wallet.entries", "wallet.settlements"
    delete = "".join(f"DELETE FROM {t} WHERE match_id = '{m}';" for t in tables for m in gone)
    with planted(world.stack, delete):
        from_database = export(world, *DAY)
    for lines in (without(world.lines, *gone), from_database):
        found = problems(world, lines)
        assert sorted(match_id for match_id, _ in found) == sorted(gone)
        assert all("was sealed, but the export lacks it" in problem for _, problem in found)


def test_a_winner_swapped_in_log_and_ledger_is_named(world):
    place = place_of(world.lines, world.paid1)
    texts = map(json.dumps, [world.lines[0], *world.lines[place], {"type": "end", "matches": 1}])
    [match] = read_export(texts)
    (_, start), *play, (ended_ms, ending) = codec.decode_all(e.stored for e in match.events)
    loser, winner = (who.account for who in start.occupants)
    occupants = tuple(Occupant(who.player_id) for who in reversed(start.occupants))
    ending = replace(ending, payouts=(Payout(loser, 200),))
    events = stored([(0, replace(start, occupants=occupants)), *play, (ended_ms, ending)])
    head = chain.head_of(events)
    entries = [
        entry._replace(account=loser) if entry[1:3] == ("payout", winner) else entry
        for entry in match.ledger.entries
    ]
    forged = list(world.lines)
    text = match_lines(world.paid1, events, Ledger(entries, head))
    forged[place] = map(json.loads, text.splitlines())

    own = f"match_id = '{world.paid1}'"
    log, announced = Append(events=events), MatchEnded(head=head)
    with planted(
        world.stack,
        f"DELETE FROM match.log WHERE {own} AND seq > 0;"
        f"UPDATE match.log SET events = '\\x{log.SerializeToString().hex()}' WHERE {own};"
        f"UPDATE match.endings SET winners = ARRAY['{loser}'],"
        f" announcement = '\\x{announced.SerializeToString().hex()}' WHERE {own};"
        f"UPDATE wallet.settlements SET head = '\\x{head.hex()}' WHERE {own};"
        f"UPDATE wallet.entries SET account = '{loser}' WHERE {own} AND amount = 200"
        " AND kind = 'payout'",
    ):
        from_database = export(world, *DAY)
    for lines in (forged, from_database):
        (first, by_log), (second, by_ledger) = problems(world, lines)
        assert first == second == world.paid1
        assert by_log == f'the export has the winners ["{loser}"], but ["{winner}"] was sealed'
        assert by_ledger.startswith("for transfer") and "the entries" in by_ledger


@pytest.mark.parametrize(
    ("back_ms", "named"), [(400 * DAY_MS, "dated 400 days before the match's"), (1, "the time")]
)
def test_ledger_rows_with_other_dates_are_named(world, back_ms, named):
    forged = copy.deepcopy(world.lines)
    for entry in forged[place_of(forged, world.paid4)][0]["ledger"]["entries"]:
        entry["at_ms"] -= back_ms
    earlier = f"UPDATE wallet.entries SET at = at - interval '{back_ms / 1000} seconds'"
    with planted(world.stack, f"{earlier} WHERE match_id = '{world.paid4}'"):
        from_database = export(world, *DAY)
    for lines in (forged, from_database):
        match_id, problem = problems(world, lines)[0]
        assert match_id == world.paid4 and named in problem


def test_a_match_that_was_never_sealed_is_named(world):
    copied, other = world.free, "00000000-0000-4000-8000-000000000000"
    play = played("leaves", kind=Kind.FRIENDS, fee=0, match_id=other)
    lines = copy.deepcopy(world.lines)
    at = place_of(lines, copied).start
    lines[at:at] = map(json.loads, match_lines(other, play.stored).splitlines())
    lines[-1]["matches"] += 1
    [(match_id, problem)] = problems(world, lines)
    assert match_id == other and "not in the sealed log" in problem


def test_a_period_cannot_be_stated_wider_than_its_leaves(world):
    for edge, by_ms, named in (("from_ms", -DAY_MS, "too late"), ("to_ms", DAY_MS, "too soon")):
        lines = export(world, "--from", "2026-01-01 03:00", "--to", "2026-01-01 05:00")
        for line in (lines[0], lines[-1]):
            line["period"][edge] += by_ms
        assert named in str(problems(world, lines))


def _edit(rng, holder, key):
    """Changes or removes one value, however deep."""
    value = holder[key]
    if isinstance(value, dict | list) and value:
        inner = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if isinstance(value, list) and rng.random() < 0.15:
            del value[inner]
        else:
            _edit(rng, value, inner)
    elif isinstance(value, bool):
        holder[key] = not value
    elif isinstance(value, int):
        holder[key] = value + rng.choice([-1, 1, 1000, 10**20])
    elif isinstance(value, str) and value:
        # The last digit of base64 has bits that mean nothing.
        at = rng.randrange(len(value.rstrip("=")) - value.endswith("="))
        holder[key] = value[:at] + rng.choice("0123".replace(value[at], "")) + value[at + 1 :]
    else:
        holder[key] = [1] if value == [] else "1"


@pytest.mark.parametrize("bytes_a_line", [500_000, 0], ids=["one part", "many parts"])
def test_any_edit_drop_repeat_or_swap_of_a_line_is_caught(world, monkeypatch, bytes_a_line):
    monkeypatch.setattr(exporter, "_PROOF_BYTES_A_LINE", bytes_a_line)
    honest = export(world, "--from", "2026-01-01 00:00", "--to", "2026-01-01 03:30")
    assert verify(world, honest)["periods"][0]["complete"]
    assert (sum(line["type"] == "end" for line in honest) > 1) == (not bytes_a_line)
    # Most lines are events, which the chain alone protects.
    weights = [1 if line["type"] == "event" else 30 for line in honest]
    for seed in range(100):
        rng, lines = random.Random(seed), list(honest)
        at, to = rng.choices(range(len(lines)), weights, k=2)
        how = rng.choice(["edit"] * 5 + ["drop", "repeat", "swap"])
        if how == "edit":
            lines[at] = copy.deepcopy(lines[at])
            _edit(rng, lines, at)
        elif how == "drop":
            del lines[at]
        elif how == "repeat":
            lines.insert(to, lines[at])
        else:
            lines[at], lines[to] = lines[to], lines[at]
        if lines != honest:
            result = offline.invoke("audit", "verify", save(world, lines))
            assert result.exit_code in (1, 2), (seed, how, at, to)


def test_a_restore_in_the_period_is_pointed_out(world):
    """Last, since it gives the logs new origins."""
    before = world.cardclash.text("audit", "checkpoint", "--log", "matches").split()[0]
    world.stack.admin_sql("UPDATE match.seal_state SET restored = true")
    asyncio.run(assert_sealed(world.stack))
    wait_until(lambda: not world.stack.admin_sql("SELECT FROM match.seal_state WHERE restored"))
    verdict = verify(world, export(world, "--all"))
    assert "restored" in unchecked(verdict) and verdict["sealed"] == 10
    assert before not in str(verdict["checkpoints"])
    assert verify(world, export(world, *DAY))["unchecked"] == []
