"""`audit reconcile` against the sealed logs, on three days of history that a superuser edits."""

import asyncio
import itertools
import json
import random
from types import SimpleNamespace

import pytest

from cardclash_engine.table.events import Kind
from cardclash_log.chain import head_of
from cardclash_log.review.times import iso
from cardclash_proto.bus.v1.events_pb2 import MatchEnded
from cardclash_proto.log.v1.log_pb2 import Append
from cardclash_seal.checkpoints import Log
from cardclash_seal.notes import Signer
from cardclash_stack.plan import Plan
from tests.audit.running import Commands
from tests.seal import forging
from tests.support.bulk import Loader, Template
from tests.support.edits import planted, sealing_held
from tests.support.matches import NEW_YEAR_MS, played
from tests.support.seals import assert_sealed
from tests.support.stack import Servers

HOUR_MS = 3_600_000
SECOND_DAY = "--during", "2026-01-02"
OF = "match_id = '{match}'"


@pytest.fixture(scope="module")
def world():
    """Stored before the services first start, so that each row is filed under its own time."""
    with Servers() as stack:
        with Loader(stack.admin_database_url) as loader:
            people = loader.add_players(4, NEW_YEAR_MS - HOUR_MS)
            paid, free = Template(played(seed=2)), Template(played(kind=Kind.FRIENDS, fee=0))
            plays = {
                "first": (paid, 3 * HOUR_MS),
                "evening": (paid, 22 * HOUR_MS + 1000),
                "overnight": (paid, 24 * HOUR_MS - 1000),
                "won": (paid, 27 * HOUR_MS),
                "free": (free, 28 * HOUR_MS),
                "late": (paid, 48 * HOUR_MS - 1000),
                "third": (paid, 52 * HOUR_MS),
                "last": (paid, 55 * HOUR_MS),
            }
            ids = {n: loader.store(p, people, NEW_YEAR_MS + ms) for n, (p, ms) in plays.items()}
        stack.stop()
        stack.plan = Plan()
        stack.start()
        cardclash = Commands(data_dir=stack.data_dir)
        credit = "admin", "credit", people[3], 5000, "--reason=a prize", "--key=prize"
        ids["credit"] = cardclash.json(*credit)["transfer_id"]
        asyncio.run(assert_sealed(stack))
        yield SimpleNamespace(stack=stack, cardclash=cardclash, people=people, **ids)


def problems(world, *options):
    return world.cardclash.json("audit", "reconcile", *options, code=1)["problems"]


def test_a_day_starts_from_a_sealed_balance_and_reads_only_its_own_part(world):
    whole = world.cardclash.json("audit", "reconcile", *SECOND_DAY, "--deep")
    # Adding up the whole ledger would now give other opening balances.
    others = "DELETE FROM wallet.entries WHERE match_id IN ('{first}', '{third}') AND kind = 'fee'"
    with planted(world.stack, others, first=world.first, third=world.third):
        day = world.cardclash.json("audit", "reconcile", *SECOND_DAY)
        unseen = {(p["code"], p["match_id"]) for p in problems(world, *SECOND_DAY, "--deep")}
    assert (day["opened_from"], whole["opened_from"]) == ("2026-01-01T23:00:00Z", None)
    for key in ("matches", "ledger", "logs", "open_pots"):
        assert day[key] == whole[key]
    assert (day["sealed"], day["matches"], len(day["open_pots"])) == (True, 3, 2)
    assert unseen >= {("deleted_transfer", world.first), ("deleted_transfer", world.third)}


def test_any_period_has_the_balances_that_the_whole_ledger_gives(world):
    rng = random.Random(1)
    for _ in range(4):
        hours = sorted(rng.sample([0, 3, 4, 22, 23, 24, 27, 30, 48, 52, 60], 2))
        first, last = (iso(NEW_YEAR_MS + h * HOUR_MS + rng.randint(-2000, 2000)) for h in hours)
        reconcile = "audit", "reconcile", "--from", first, "--to", last
        quick, whole = world.cardclash.json(*reconcile), world.cardclash.json(*reconcile, "--deep")
        assert (quick["ledger"], quick["open_pots"]) == (whole["ledger"], whole["open_pots"])


RAISE = """
    UPDATE wallet.entries SET amount = amount * 1000, balance = balance + 4995000
    WHERE transfer_id = {credit};
    UPDATE wallet.credits SET amount = 5000000 WHERE transfer_id = {credit};
    UPDATE wallet.accounts SET balance = balance + 4995000 WHERE account = '{who}'"""


def test_a_credit_that_is_raised_with_its_balances_is_named_and_shows_on_any_day(world):
    who = f"player:{world.people[3]}"
    with planted(world.stack, RAISE, credit=world.credit, who=who):
        [problem], [elsewhere] = problems(world), problems(world, *SECOND_DAY)
    assert (problem["code"], problem["account"]) == ("changed_transfer", who)
    assert "sealed as 5,000 leaving" in problem["detail"] and "now 5,000,000" in problem["detail"]
    assert elsewhere["code"] == "wrong_supply"


def test_a_winner_swapped_in_log_and_ledger_is_named(world):
    """The same match with the people in each other's seats, and every hash and balance to fit."""
    ana, ben = world.people[:2]
    [(log, told)] = world.stack.admin_sql(
        "SELECT string_agg(events, '' ORDER BY seq), min(encode(announcement, 'hex')) "
        "FROM match.log JOIN match.endings USING (match_id) WHERE match_id = %s",
        world.last,
    )

    def swap(data):
        parts = data.split(ana.encode())
        return ben.encode().join(part.replace(ben.encode(), ana.encode()) for part in parts)

    ending = MatchEnded.FromString(swap(bytes.fromhex(told)))
    ending.head = head_of(Append.FromString(swap(log)).events)
    other = f"CASE {{0}} WHEN 'player:{ana}' THEN 'player:{ben}' ELSE 'player:{ana}' END"
    edit = f"""
        DELETE FROM match.log WHERE {OF};
        INSERT INTO match.log VALUES ('{{match}}', 0, '\\x{{head}}', '\\x{swap(log).hex()}');
        UPDATE match.endings SET announcement = '\\x{ending.SerializeToString().hex()}',
            winners = ARRAY[{other.format("winners[1]")}] WHERE {OF};
        UPDATE wallet.settlements SET head = '\\x{{head}}' WHERE {OF};
        UPDATE wallet.entries SET account = {other.format("account")}
        WHERE {OF} AND kind = 'payout' AND amount > 0;
        UPDATE wallet.entries e SET balance = (
            SELECT sum(amount) FROM wallet.entries
            WHERE account = e.account AND transfer_id <= e.transfer_id
        ) WHERE balance NOTNULL;
        UPDATE wallet.accounts a
        SET balance = (SELECT sum(amount) FROM wallet.entries WHERE account = a.account)"""
    with planted(world.stack, edit, match=world.last, head=ending.head.hex()):
        found = problems(world, "--deep")
    assert [(p["code"], p["match_id"]) for p in found] == [
        ("changed_match", world.last),
        ("changed_transfer", world.last),
    ]
    assert "its list of winners was sealed as player:" in found[0]["detail"]


@pytest.mark.parametrize(
    ("code", "match", "words", "edit"),
    [
        (
            "changed_transfer",
            "won",
            "and is now 2024-11-28T",
            f"UPDATE wallet.entries SET at = at - interval '400 days' WHERE {OF}",
        ),
        (
            "deleted_match",
            "free",
            "has been deleted",
            f"DELETE FROM match.log WHERE {OF}; DELETE FROM match.endings WHERE {OF}",
        ),
        (
            "changed_match",
            "first",
            "and is now 2026-01-02T",
            f"UPDATE match.endings SET ended_at = ended_at + interval '1 day' WHERE {OF}",
        ),
    ],
    ids=["400 days early", "a free match deleted", "moved into the day"],
)
def test_a_day_s_check_names_the_match(world, code, match, words, edit):
    with planted(world.stack, edit, match=getattr(world, match)):
        found = problems(world, *SECOND_DAY)
    named = [p for p in found if (p["code"], p["match_id"]) == (code, getattr(world, match))]
    assert named and words in named[0]["detail"]


def random_edit(rng, stack):
    """SQL, and an id or index by which the verdict must name it."""
    table = rng.choice(list(TABLES))
    order, name, changes = TABLES[table]
    rows = stack.admin_sql(f"SELECT ctid::text, ({name})::text FROM {table} ORDER BY {order}")
    pairs = list(itertools.pairwise(rows))
    if table == "match.log":
        pairs = [(one, other) for one, other in pairs if one[1] == other[1]]
    elif "seal" not in table:
        pairs = [(one, other) for one, other in pairs if one[1] != other[1]]
    (ctid, named), (next_ctid, _) = rng.choice(pairs)
    this, place = f"ctid = '{ctid}'", PLACES[table]
    copy = f"CREATE TEMP TABLE moved AS SELECT * FROM {table} WHERE {this};"
    match rng.choice(["edit", "edit", "drop", "repeat", "reorder"]):
        case "edit":
            return f"UPDATE {table} SET {rng.choice(changes)} WHERE {this}", named
        case "drop":
            return f"DELETE FROM {table} WHERE {this}", named
        case "repeat":
            change, new_name = REPEATS[table]
            again = f"UPDATE moved SET {change}; INSERT INTO {table} TABLE moved"
            return copy + again, new_name or named
    return (
        f"""{copy} CREATE TEMP TABLE next AS SELECT * FROM {table} WHERE ctid = '{next_ctid}';
        DELETE FROM {table} WHERE ctid IN ('{ctid}', '{next_ctid}');
        CREATE TEMP TABLE places AS SELECT moved.{place} a, next.{place} b FROM moved, next;
        UPDATE moved SET {place} = b FROM places; UPDATE next SET {place} = a FROM places;
        INSERT INTO {table} TABLE moved UNION ALL TABLE next""",
        named,
    )


def flip(column, place):
    return f"{column} = set_byte({column}, {place}, get_byte({column}, {place}) # 1)"


LEAVES = (
    "position",
    "'leaf ' || position",
    [flip("leaf", place) for place in (3, 60, "length(leaf) - 2")] + ["key = 'another'"],
)
# Each table's order, what names a row, and the edits of one.
TABLES = {
    "match.log": (
        "match_id, seq",
        "match_id",
        [flip("events", place) for place in ("length(events) / 2", "length(events) - 1")],
    ),
    "match.endings": (
        "ended_at",
        "match_id",
        [
            "fee = fee + 1",
            "game = 'x'",
            "ending = 'x'",
            "winners = ARRAY['house']",
            "ended_at = ended_at + interval '1 ms'",
            "announcement = ''",
        ],
    ),
    "wallet.entries": (
        "transfer_id",
        "'transfer ' || transfer_id",
        [
            "amount = amount * 2",
            "balance = coalesce(balance, 0) + 1",
            "account = account || 'x'",
            "at = at - interval '1 ms'",
            "kind = 'refund'",
            "match_id = gen_random_uuid()",
        ],
    ),
    "match.seal_leaves": LEAVES,
    "wallet.seal_leaves": LEAVES,
}
PLACES = dict.fromkeys(TABLES, "position") | {
    "match.log": "seq",
    "match.endings": "ended_at",
    "wallet.entries": "transfer_id",
}
COPY_ID = "00000000-0000-4000-8000-000000000000"
REPEATS = dict.fromkeys(TABLES, ("key = NULL, position = 999", "leaf 999")) | {
    "match.log": ("seq = 999", None),
    "match.endings": (f"match_id = '{COPY_ID}'", COPY_ID),
    "wallet.entries": ("amount = amount", None),
}


@pytest.mark.parametrize("seed", range(40))
def test_a_random_edit_drop_repeat_or_reorder_of_a_sealed_row_is_named(world, seed):
    with sealing_held(world.stack):
        edit, name = random_edit(random.Random(seed), world.stack)
    with planted(world.stack, edit):
        found = json.dumps(problems(world))
    assert name in found, edit


def test_a_row_that_was_backdated_under_a_new_signature_is_pointed_out(world):
    edit = "UPDATE wallet.entries SET at = '2026-01-01Z' WHERE transfer_id = {credit}"
    with (
        forging.forged(world.stack, Log.LEDGER, forging.changing(world.credit, at_ms=NEW_YEAR_MS)),
        planted(world.stack, edit, credit=world.credit),
    ):
        told = world.cardclash.text("audit", "reconcile")
    assert f"transfer {world.credit} is dated 2026-01-01T00:00:00Z, but was sealed at" in told


def test_a_credit_that_is_dated_out_of_every_period_is_named(world):
    """The sealer takes such a row as it comes, so adding one needs no key."""
    edit = "UPDATE wallet.entries SET at = '2100-01-01Z' WHERE transfer_id = {credit}"
    postdating = forging.changing(world.credit, at_ms=4_102_444_800_000)
    with (
        forging.forged(world.stack, Log.LEDGER, postdating),
        planted(world.stack, edit, credit=world.credit),
    ):
        [problem] = problems(world)
    assert problem["code"] == "postdated_transfer"
    assert f"transfer {world.credit} is dated 2100-01-01T00:00:00Z" in problem["detail"]


def test_a_mark_whose_totals_are_not_its_leaves_is_named(world, monkeypatch):
    monkeypatch.setattr(forging, "adds_to_totals", lambda record: [("matches", 2)])
    with forging.forged(world.stack, Log.MATCHES, list):
        monkeypatch.undo()
        assert {p["code"] for p in problems(world, *SECOND_DAY)} == {"wrong_mark"}


def test_rows_that_wait_to_be_sealed_are_counted_and_no_problem(world):
    with sealing_held(world.stack):
        world.cardclash.run("admin", "fund-house", 7, "--reason=more", "--key=more")
        books = world.cardclash.json("audit", "reconcile", "--from", "2026-01-03")
    assert [log["waiting"] for log in books["seals"]] == [0, 1]
    assert "The log of ledger has yet to seal some rows: 1." in books["warnings"]


def test_given_keys_are_the_only_ones_believed(world, tmp_path):
    keys = tmp_path / "keys"
    keys.write_text(world.cardclash.text("audit", "keys"))
    assert "from the server itself" in world.cardclash.text("audit", "reconcile")
    assert world.cardclash.json("audit", "reconcile", "--keys", keys)["ok"]
    keys.write_text(str(Signer.from_secret(Log.LEDGER.key_name, "another").key))
    assert [p["code"] for p in problems(world, "--keys", keys)] == ["wrong_signature"] * 2
    for text, said in (("", "holds no key"), ("junk", "NAME+ID+BASE64")):
        keys.write_text(text)
        assert said in world.cardclash.refusal("audit", "reconcile", "--keys", keys)
