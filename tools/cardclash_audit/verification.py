"""Verifies every tournament and match in an export, and the proofs that come with them."""

import base64
import re
from collections.abc import Sequence
from contextlib import closing

from cardclash_audit.claims import Claims
from cardclash_audit.files import read_with
from cardclash_audit.progress import Progress, silent
from cardclash_audit.proof_check import ProofCheck
from cardclash_audit.tournament_check import TournamentCheck
from cardclash_audit.verdict import MAX_LISTED, Fault, Verdict, about_stand_in
from cardclash_cards.textfile import InputError, display_name
from cardclash_engine.table.state import Table
from cardclash_log.export import CutShortError, ExportedMatch, ExportedTournament, read_parts
from cardclash_log.export_parts import Closing, Opening
from cardclash_log.lateness import MAX_LATE_MS
from cardclash_log.stand_in import is_stand_in
from cardclash_log.verify import WrongEventError, verify_exported
from cardclash_seal.notes import VerifierKey

__all__ = ["MAX_LISTED", "Fault", "Verdict", "about_stand_in", "read_hash", "verify_file"]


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
    keys: Sequence[VerifierKey] | None = None,
    max_late_ms: int = MAX_LATE_MS,
) -> Verdict:
    """With `keys`, every match must be sealed under one of them.

    `match_id` may be a tournament's. `head` and `fingerprint` are that tournament's or match's, or
    else those of the file's only one.
    """
    verdict = Verdict(is_pinned=head is not None, has_own_keys=keys is not None)
    is_one, name = bool(match_id or head or fingerprint), display_name(path)
    try:
        with closing(Claims()) as claims:
            for part in read_with(read_parts, path, progress):
                if isinstance(part, Opening):
                    if not part.continues:
                        claims.clear()
                        proofs = ProofCheck(part, keys, claims, verdict)
                        cups = TournamentCheck(verdict)
                elif isinstance(part, Closing):
                    proofs.add_closing(part)
                    if not part.more:
                        cups.finish()
                elif isinstance(part, ExportedTournament):
                    is_asked = match_id in (None, part.tournament_id)
                    if is_one and not match_id and (verdict.tournaments or verdict.matches):
                        raise InputError(f"{name} holds several tournaments; choose with --match")
                    record = cups.add(part, head, fingerprint) if is_asked else None
                    proofs.add_tournament(part, is_verified=bool(record))
                elif match_id not in (None, part.match_id) and not cups.has(part.match_id):
                    proofs.add_match(part, None)
                elif is_one and verdict.matches and not match_id and not verdict.tournaments:
                    raise InputError(f"{name} holds several matches; choose with --match")
                else:
                    pins = (None, None) if verdict.tournaments else (head, fingerprint)
                    table = _verify(part, *pins, max_late_ms, verdict)
                    proofs.add_match(part, table)
                    cups.add_match(part, table)
    except CutShortError as error:
        verdict.fail(str(error))
    if is_one and not verdict.matches and not verdict.tournaments:
        raise InputError(f"{name} holds no match {match_id or 'at all'}")
    return verdict


def _verify(
    match: ExportedMatch,
    head: bytes | None,
    fingerprint: bytes | None,
    max_late_ms: int,
    verdict: Verdict,
) -> Table | None:
    verdict.matches += 1
    try:
        table = verify_exported(match, head, fingerprint, max_late_ms)
    except WrongEventError as error:
        verdict.failed += 1
        verdict.fail(error.problem, match.match_id, error.seq)
        return None
    verdict.without_ledger += bool(table.start.fee and not match.ledger)
    verdict.unsettled += bool(match.ledger and match.ledger.head is None)
    if is_stand_in(table.start):
        verdict.stand_ins.append(match.match_id)
    if match.notes:
        verdict.leave(
            "notes", "the notes beside some matches are not sealed. Only `replay` uses them"
        )
    return table
