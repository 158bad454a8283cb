"""Holds one match's log against its recorded result and its pot."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cardclash_engine.table.events import MatchEnded, MatchStarted
from cardclash_log import chain, codec
from cardclash_log.payments import Entry, Mismatch, misdated, mismatches
from cardclash_log.review.times import iso
from cardclash_log.verify import WrongEventError, verify_log
from cardclash_proto.v1.admin_pb2 import MatchRecord


class Ends(NamedTuple):
    """A finished log's first and last events, which say all there is about its coins."""

    start: MatchStarted
    ending: MatchEnded
    ended_at_ms: int


def read_ends(events: Sequence[bytes]) -> Ends | None:
    try:
        (_, start), (at_ms, ending) = codec.decode(events[0]), codec.decode(events[-1])
    except (codec.UnreadableEventError, IndexError):
        return None
    if isinstance(start, MatchStarted) and isinstance(ending, MatchEnded):
        return Ends(start, ending, start.started_at_ms + at_ms)
    return None


def check_finished(
    record: MatchRecord, ends: Ends | None, entries: Sequence[Entry], overdue_ms: int
) -> Iterator[Mismatch]:
    """A pot may still be open if its match ended after `overdue_ms`."""
    if not record.has_log:
        yield Mismatch("missing_log", "the match has a result, but its log has been deleted")
        return
    yield from _check_heads(record)
    if ends is None:
        yield Mismatch("damaged_log", "the log does not run from a start to an ending")
        return
    start, ending, ended_at_ms = ends
    result, pot = record.result, record.pot
    winners = [payout.account for payout in ending.payouts]
    for name, logged, recorded in (
        ("match id", start.match_id, record.match_id),
        ("game", start.game, result.game),
        ("fee", start.fee, result.fee),
        ("ending", ending.reason.value, result.ending),
        ("winners", winners, list(result.winners)),
        ("time in Unix ms", ended_at_ms, result.ended_at_ms),
    ):
        if logged != recorded:
            detail = f"the log has the {name} {logged!r}, but the recorded result has {recorded!r}"
            yield Mismatch("wrong_result", detail)
    if start.fee and not record.HasField("pot"):
        yield Mismatch(
            "orphan_match", f"the log has a fee of {start.fee:,}, but the wallet has no pot"
        )
        return
    is_settling = pot.open and not pot.HasField("head") and ended_at_ms > overdue_ms
    found = list(mismatches(start, None if is_settling else ending, entries))
    yield from found
    yield from misdated(start, ended_at_ms - start.started_at_ms, len(record.events), entries)
    if start.fee and not found and not is_settling and (pot.open or not pot.HasField("head")):
        yield Mismatch(
            "missing_settlement", "the coins moved, but the pot is not on record as settled"
        )


def _check_heads(record: MatchRecord) -> Iterator[Mismatch]:
    head = chain.head_of(record.events)
    witnesses = [("its settlement", record.pot.head)] if record.pot.HasField("head") else []
    for witness, recorded in [*witnesses, ("its result", record.result.head)]:
        if recorded != head:
            detail = f"the log's head is {head.hex()}, but {witness} recorded {recorded.hex()}"
            yield Mismatch("rewritten_log", detail)
            return


def check_rules(record: MatchRecord) -> Iterator[Mismatch]:
    try:
        verify_log(record.events)
    except WrongEventError as error:
        yield Mismatch("invalid_log", str(error))


def check_unfinished(
    record: MatchRecord, entries: Sequence[Entry], overdue_ms: int
) -> Iterator[Mismatch]:
    """A match with no result may only have taken its fees, and must be live or about to be."""
    moved = " and ".join(
        f"a {e.kind} of {abs(e.amount):,} at {iso(e.at_ms)}"
        for e in entries
        if e.account.startswith("pot:")
    )
    has = f"the ledger has {moved or 'entries'}"
    only_fees = record.pot.open and all(entry.kind == "fee" for entry in entries)
    if record.live:
        if not only_fees:
            yield Mismatch("settled_early", f"the match is live, but {has}")
    elif record.has_log:
        yield Mismatch("missing_result", f"{has}, but the match is neither live nor has a result")
    elif not only_fees:
        yield Mismatch("missing_match", f"{has}, but there is no such match: it has been deleted")
    elif all(entry.at_ms <= overdue_ms for entry in entries):
        yield Mismatch("orphan_pot", f"{has}, but the match never started or has been deleted")
