"""Verifies every match in an export."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cardclash_audit.files import read_matches
from cardclash_audit.progress import Progress, silent
from cardclash_cards.textfile import InputError, display_name
from cardclash_log.export import CutShortError
from cardclash_log.stand_in import is_stand_in
from cardclash_log.verify import WrongEventError, verify_exported

MAX_LISTED = 1000


class Fault(NamedTuple):
    match_id: str | None  # None, like `event`, when it is the file's as a whole
    event: int | None
    problem: str


@dataclass
class Verdict:
    matches: int = 0
    failed: int = 0
    # Paid matches whose coins the file does not show arriving.
    unsettled: int = 0
    without_ledger: int = 0
    stand_ins: list[str] = field(default_factory=list)
    is_pinned: bool = False
    faults: list[Fault] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.faults

    def as_json(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "matches": self.matches,
            "failed": self.failed,
            "unsettled": self.unsettled,
            "without_ledger": self.without_ledger,
            "stand_ins": self.stand_ins,
            "problems": [fault._asdict() for fault in self.faults],
        }

    def lines(self) -> Iterator[str]:
        for match_id, event, problem in self.faults:
            yield (
                f"FAILED: {problem}"
                if event is None
                else f"FAILED: match {match_id}, event {event}: {problem}"
            )
        counted = f"{self.matches:,} {'match' if self.matches == 1 else 'matches'}"
        if self.ok:
            yield f"OK: {counted} verified{', with the head that was given' * self.is_pinned}."
        elif self.failed:
            yield f"{self.failed:,} of {counted} failed."
        if self.unsettled:
            yield f"Paid matches whose pot was not yet settled: {self.unsettled:,}."
        if self.without_ledger:
            yield f"Paid matches with no ledger entries to check: {self.without_ledger:,}."
        yield from map(about_stand_in, self.stand_ins)


def about_stand_in(match_id: str) -> str:
    return (
        f"Match {match_id} has only a stand-in for its log, which could not be read. "
        "It is void and its fees went back. Its play cannot be checked."
    )


def read_hash(option: str, typed: str | None) -> bytes | None:
    """In hex, or in base64, as protobuf's JSON shows it."""
    if typed is None:
        return None
    text = "".join(typed.split())
    if re.fullmatch("(0[xX])?[0-9a-fA-F]{64}", text):
        return bytes.fromhex(text[-64:])
    if re.fullmatch("[A-Za-z0-9+/_-]{43}=", text):
        return base64.urlsafe_b64decode(text)
    raise InputError(f"{option} needs all 64 hex digits of a SHA-256 hash")


def verify_file(
    path: str,
    match_id: str | None = None,
    head: bytes | None = None,
    fingerprint: bytes | None = None,
    progress: Progress = silent,
) -> Verdict:
    verdict = Verdict(is_pinned=head is not None)
    is_one = bool(match_id or head or fingerprint)
    try:
        for match in read_matches(path, progress):
            if match_id not in (None, match.match_id):
                continue
            if is_one and verdict.matches and not match_id:
                raise InputError(f"{display_name(path)} holds several matches; choose with --match")
            verdict.matches += 1
            try:
                table = verify_exported(match, head, fingerprint)
            except WrongEventError as error:
                verdict.failed += 1
                if verdict.failed <= MAX_LISTED:
                    verdict.faults.append(Fault(match.match_id, error.seq, error.problem))
            else:
                verdict.without_ledger += bool(table.start.fee and not match.ledger)
                verdict.unsettled += bool(match.ledger and match.ledger.head is None)
                if is_stand_in(table.start):
                    verdict.stand_ins.append(match.match_id)
    except CutShortError as error:
        verdict.faults.append(Fault(None, None, str(error)))
    if is_one and not verdict.matches:
        raise InputError(f"{display_name(path)} holds no match {match_id or 'at all'}")
    return verdict
