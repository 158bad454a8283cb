"""Checks a tournament's record offline: the chain, the draw, each pairing and the prizes."""

from collections.abc import Sequence
from typing import NamedTuple

from cardclash_engine.tournament.draw import commitment
from cardclash_engine.tournament.state import Tournament
from cardclash_log import chain
from cardclash_log.codec import UnreadableEventError
from cardclash_log.export import ExportedTournament
from cardclash_log.readable import readable
from cardclash_log.rerun import WrongEventError
from cardclash_log.tournament import codec
from cardclash_log.tournament.rerun import Timed, rerun
from cardclash_log.verify import check_head, check_link, check_readable


class Record(NamedTuple):
    """One that follows the rules."""

    tournament: Tournament
    log: Sequence[Timed]
    head: bytes

    @property
    def id(self) -> str:
        return self.tournament.terms.tournament_id

    @property
    def ended_at_ms(self) -> int:
        return self.log[-1][0]


def verify_record(
    tournament_id: str,
    events: Sequence[bytes],
    head: bytes | None = None,
    fingerprint: bytes | None = None,
) -> Record:
    """Raises WrongEventError. `fingerprint` is the one that was public before anybody entered."""
    log = []
    for seq, stored in enumerate(events):
        try:
            log.append(codec.decode(stored))
        except UnreadableEventError as error:
            raise WrongEventError(seq, str(error)) from None
    record = Record(rerun(log), log, chain.head_of(events))
    if record.id != tournament_id:
        raise WrongEventError(0, f"it creates another tournament, {record.id!a:.40}")
    _check_fingerprint(record, fingerprint)
    check_head(len(log), record.head, head, "the one that was given")
    return record


def verify_exported(
    exported: ExportedTournament, head: bytes | None = None, fingerprint: bytes | None = None
) -> Record:
    """As `verify_record`, and all else that the file says of it must agree with the bytes."""
    found = chain.ORIGIN
    for seq, line in enumerate(exported.events):
        found = chain.link(found, line.stored)
        check_link(seq, line, found)
        try:
            check_readable(seq, line, readable(codec.parse(line.stored)))
        except UnreadableEventError as error:
            raise WrongEventError(seq, str(error)) from None
    events = [line.stored for line in exported.events]
    record = verify_record(exported.tournament_id, events, head, fingerprint)
    _check_fingerprint(record, exported.fingerprint)
    if exported.length != len(events):
        problem = f"it ends the record, which should have {exported.length} events"
        raise WrongEventError(len(events) - 1, problem)
    check_head(len(events), record.head, exported.head, "the one that the export states")
    return record


def _check_fingerprint(record: Record, given: bytes | None) -> None:
    if given is not None and commitment(record.tournament.seed) != given:
        raise WrongEventError(0, f"its seed does not have the fingerprint {given.hex()}")
