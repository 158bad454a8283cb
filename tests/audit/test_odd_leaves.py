"""Exports whose leaves fit together, but were sealed to mislead. No server is needed."""

from dataclasses import replace

from cardclash_audit.files import read_one
from cardclash_audit.sealed_facts import ending_of
from cardclash_audit.verification import verify_file
from cardclash_engine.table.events import Kind
from cardclash_log.export import export_one, first_line, last_line, match_lines
from cardclash_log.export_parts import Closing, Opening, Period, Stretch
from cardclash_log.verify import verify_log
from cardclash_seal.checkpoints import Checkpoint, Log
from cardclash_seal.leaves import SALT_BYTES, Beginning, Entry, Leaf, Mark, Transfer
from cardclash_seal.notes import Note, Signer
from cardclash_seal.tree import Frontier
from tests.support.matches import NEW_YEAR_MS, played

DAY_MS = 86_400_000
DAY = Period(NEW_YEAR_MS, NEW_YEAR_MS + DAY_MS)
CLOSE = DAY.to_ms + DAY_MS, Mark(())
SIGNERS = {log: Signer.from_secret(log.key_name, "a secret") for log in Log}
FIRST, SECOND = (f"00000000-0000-4000-8000-00000000000{n}" for n in (1, 2))


def free_match(tmp_path, match_id=FIRST):
    """Its lines, and the ending that is sealed for it."""
    events = played("leaves", kind=Kind.FRIENDS, fee=0, match_id=match_id).stored
    (file := tmp_path / "one.jsonl").write_text(export_one(lines := match_lines(match_id, events)))
    return lines, ending_of(read_one(str(file), None), verify_log(events))


def stretches(log, filed):
    """A whole signed log, and then the same leaves again, as stretches may overlap."""
    origin, tree = log.origin(bytes(8)), Frontier()
    filed = [(0, Beginning(origin, None)), *filed]
    leaves = [bytes(Leaf(at_ms, bytes(SALT_BYTES), content)) for at_ms, content in filed]
    for leaf in leaves:
        tree.append(leaf)
    text = Checkpoint(origin, tree.size, tree.root).text
    note = str(Note(text, (SIGNERS[log].sign(text),)))
    return [Stretch(log, spans, 0, tree.size, note, [], [], leaves) for spans in (True, False)]


def verified(tmp_path, matches, endings, transfers=(CLOSE,), match_id=None):
    proofs = stretches(Log.MATCHES, endings) + stretches(Log.LEDGER, transfers)
    end = last_line(len(matches), Closing(DAY, proofs, False))
    (file := tmp_path / "day.jsonl").write_text(first_line(Opening(DAY)) + "".join(matches) + end)
    return verify_file(str(file), match_id, keys=[signer.key for signer in SIGNERS.values()])


def test_a_match_that_was_sealed_again_with_another_winner_is_named(tmp_path):
    lines, ending = free_match(tmp_path)
    sealed = [(ending.at_ms, ending), (ending.at_ms, replace(ending, winners=("house",))), CLOSE]
    [fault] = verified(tmp_path, [lines], sealed).faults
    assert fault.match_id == FIRST and '["house"] was sealed' in fault.problem


def test_a_credit_that_is_dated_out_of_every_export_is_pointed_out(tmp_path):
    entries = Entry("house", 5_000_000, 5_000_000), Entry("mint", -5_000_000, None)
    credit = Transfer(7, DAY.from_ms + 400 * DAY_MS, "adjustment", None, entries)
    [(code, detail)] = verified(tmp_path, [], [CLOSE], [(DAY.from_ms, credit), CLOSE]).unchecked
    assert code == "dated_ahead" and "transfer 7" in detail


def test_a_match_that_was_added_to_a_closed_period_is_pointed_out(tmp_path):
    lines, ending = free_match(tmp_path)
    [(code, detail)] = verified(tmp_path, [lines], [CLOSE, (CLOSE[0], ending)]).unchecked
    assert code == "filed_late" and FIRST in detail


def test_a_period_is_not_called_complete_when_only_one_match_of_it_was_checked(tmp_path):
    matches, endings = zip(*(free_match(tmp_path, one) for one in (FIRST, SECOND)), strict=True)
    sealed = [*((ending.at_ms, ending) for ending in endings), CLOSE]
    for match_id, is_complete in ((None, True), (FIRST, False)):
        verdict = verified(tmp_path, matches, sealed, match_id=match_id)
        assert (verdict.ok, verdict.periods[0].is_complete) == (True, is_complete)
