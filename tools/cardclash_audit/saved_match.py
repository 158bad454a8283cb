"""Checks, offline, the file in which a player saved a match's receipt and log."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from cardclash_cards.textfile import InputError, display_name, read_text
from cardclash_engine.table.state import Table
from cardclash_log import chain
from cardclash_log.verify import WrongEventError, verify_log
from cardclash_seal.checkpoints import Log
from cardclash_seal.errors import ProofError, SealError
from cardclash_seal.leaves import Ending, Leaf
from cardclash_seal.notes import Note, VerifierKey, parse_keys
from cardclash_seal.receipts import Receipt
from cardclash_seal.saved import MAX_SAVED_CHARS, SavedMatch


@dataclass
class Verdict:
    match_id: str
    passed: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        return {"ok": not self.problems, **asdict(self)}

    def lines(self) -> Iterator[str]:
        yield f"{'FAILED' if self.problems else 'OK'}: match {self.match_id!a:.60}"
        yield from (f"Wrong: {problem}." for problem in self.problems)
        yield from (f"Checked: {fact}." for fact in self.passed)
        yield from (f"Not checked: {gap}." for gap in self.not_checked)


def read_saved(path: str) -> SavedMatch:
    try:
        return SavedMatch.parse(read_text(path, max_bytes=MAX_SAVED_CHARS))
    except SealError as error:
        raise InputError(f"{display_name(path)}: {error}") from None


def check_saved(saved: SavedMatch, keys: Sequence[VerifierKey] | None) -> Verdict:
    """With no `keys`, the file's own are used."""
    verdict, table = Verdict(saved.match_id), None
    try:
        table = verify_log(saved.events)
        if table.start.match_id != saved.match_id:
            raise WrongEventError(0, "it starts another match")
        verdict.passed.append(f"the log's {len(saved.events)} events follow the rules")
    except WrongEventError as error:
        verdict.problems.append(f"the log does not verify: {error}")
    if not saved.receipt:
        verdict.problems.append(
            "it is unsealed: with no receipt, nothing shows that this log is the server's"
        )
        return verdict
    if keys is None:
        verdict.not_checked.append(
            "whose key that is. The file itself supplied it, so give the server's with --keys"
        )
    try:
        trusted = parse_keys("\n".join(saved.keys)) if keys is None else keys
        receipt = Receipt.parse(saved.receipt)
        checkpoint = receipt.verify(Log.MATCHES, trusted)
        ending = _ending_of(saved, receipt, table)
    except SealError as error:
        verdict.problems.append(f"the receipt does not hold: {error}")
        return verdict
    signers = Note.parse(receipt.note).verify(trusted)
    winners = ", ".join(ending.winners) or "nobody"
    verdict.passed += [
        f"it is sealed as leaf {receipt.index} of {checkpoint.size} in {checkpoint.origin}",
        *(f"the checkpoint is signed by {key}" for key in signers),
        f"{ending.game} at a fee of {ending.fee} ended as {ending.ending}; {winners} won the pot",
    ]
    if saved.earlier_checkpoint:
        verdict.not_checked.append(
            "that the log extends the file's earlier_checkpoint. The player's client found "
            "that it does not"
        )
    return verdict


def _ending_of(saved: SavedMatch, receipt: Receipt, table: Table | None) -> Ending:
    ending = Leaf.parse(receipt.leaf).content
    if not isinstance(ending, Ending) or ending.match_id != saved.match_id:
        raise ProofError("it is not for this match")
    if ending.head != chain.head_of(saved.events):
        raise ProofError("it seals another log than the file's")
    if table and table.ending:
        winners = tuple(payout.account for payout in table.ending.payouts)
        logged = table.start.game, table.start.fee, table.ending.reason.value, winners
        if (ending.game, ending.fee, ending.ending, ending.winners) != logged:
            raise ProofError("it seals another game, fee, ending or winner than the log has")
    return ending
