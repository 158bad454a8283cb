"""Checks a finished match offline: the chain, the shuffle, picks, bots, score and payout."""

from collections.abc import Sequence

from cardclash_engine.randomness import fingerprint as fingerprint_of
from cardclash_engine.table.events import MatchStarted
from cardclash_engine.table.state import Table
from cardclash_log import chain, codec, payments
from cardclash_log.export import EventLine, ExportedMatch
from cardclash_log.lateness import MAX_LATE_MS
from cardclash_log.readable import Json, first_difference, read_both
from cardclash_log.rerun import Timed, WrongEventError, brief, rerun

__all__ = ["WrongEventError", "verify_exported", "verify_log"]


def verify_log(
    events: Sequence[bytes], head: bytes | None = None, fingerprint: bytes | None = None
) -> Table:
    """The table at the end of a log's stored bytes. Raises WrongEventError.

    `head` and `fingerprint` are what the player was given. Without them, a log that has been
    replaced by another legal one passes.
    """
    log = []
    for seq, stored in enumerate(events):
        try:
            log.append(codec.decode(stored))
        except codec.UnreadableEventError as error:
            raise _earliest(log, WrongEventError(seq, str(error))) from None
    _check_fingerprint(log, fingerprint)
    table = rerun(log)
    check_head(len(log), chain.head_of(events), head, "the one that was given")
    return table


def verify_exported(
    match: ExportedMatch,
    head: bytes | None = None,
    fingerprint: bytes | None = None,
    max_late_ms: int = MAX_LATE_MS,
) -> Table:
    """As `verify_log`, and all else that the file says must agree with the bytes."""
    log: list[Timed] = []
    found = chain.ORIGIN
    try:
        for seq, line in enumerate(match.events):
            found = chain.link(found, line.stored)
            log.append(_read_line(seq, line, found))
    except WrongEventError as error:
        raise _earliest(log, error) from None
    _check_fingerprint(log, match.fingerprint)
    _check_fingerprint(log, fingerprint)
    table = rerun(log, max_late_ms)
    if table.start.match_id != match.match_id:
        raise WrongEventError(0, f"it starts another match, {table.start.match_id!a:.40}")
    if match.length != len(log):
        raise WrongEventError(
            len(log) - 1, f"it ends the log, which should have {match.length} events"
        )
    if ledger := match.ledger:
        settled = table.ending if ledger.head is not None else None
        for mismatch in payments.mismatches(table.start, settled, ledger.entries):
            raise WrongEventError(len(log) - 1, mismatch.detail)
        for mismatch in payments.misdated(table.start, log[-1][0], len(log), ledger.entries):
            raise WrongEventError(len(log) - 1, mismatch.detail)
        check_head(len(log), found, ledger.head, "the one that the settlement recorded")
    check_head(len(log), found, match.head, "the one that the export states")
    check_head(len(log), found, head, "the one that was given")
    return table


def _read_line(seq: int, line: EventLine, hashed: bytes) -> Timed:
    check_link(seq, line, hashed)
    try:
        right, event = read_both(line.stored)
    except codec.UnreadableEventError as error:
        raise WrongEventError(seq, str(error)) from None
    check_readable(seq, line, right)
    return right["at_ms"], event


def check_link(seq: int, line: EventLine, hashed: bytes) -> None:
    if line.seq != seq:
        raise WrongEventError(seq, f"event {brief(line.seq)} stands in its place")
    if line.hash != hashed.hex():
        raise WrongEventError(seq, "its hash does not follow from its bytes and the hash before")


def check_readable(seq: int, line: EventLine, right: Json) -> None:
    if line.readable != right and (difference := first_difference(line.readable, right)):
        path, shown, stored = difference
        problem = f"{path or 'it'} reads {brief(shown)}, but the hashed bytes say {brief(stored)}"
        raise WrongEventError(seq, problem)


def _earliest(before: Sequence[Timed], error: WrongEventError) -> WrongEventError:
    """An event before a damaged one may already break the rules."""
    try:
        rerun(before)
    except WrongEventError as earlier:
        if earlier.seq < error.seq:
            return earlier
    return error


def _check_fingerprint(log: Sequence[Timed], given: bytes | None) -> None:
    start = log[0][1] if log else None
    if (
        given is not None
        and isinstance(start, MatchStarted)
        and fingerprint_of(start.seed) != given
    ):
        raise WrongEventError(0, f"its seed does not have the fingerprint {given.hex()}")


def check_head(length: int, found: bytes, given: bytes | None, whose: str) -> None:
    if given is not None and given != found:
        raise WrongEventError(
            length - 1,
            f"the chain's head is {found.hex()}, not {whose}, {given.hex()}: "
            "this event or an earlier one has been changed",
        )
