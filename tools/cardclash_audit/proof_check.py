"""Holds one export's matches and ledger entries against the leaves that it brings, both ways."""

from collections.abc import Sequence

from cardclash_audit.claims import Claim, Claims
from cardclash_audit.sealed_facts import (
    difference,
    ending_of,
    facts_of,
    pool_claims,
    transfer_claims,
    when,
)
from cardclash_audit.spans import Span
from cardclash_audit.verdict import Coverage, Verdict
from cardclash_engine.table.state import Table
from cardclash_log.export import ExportedMatch, ExportedTournament, held_twice
from cardclash_log.export_parts import FILING_SLACK_MS, Closing, Opening, Stretch
from cardclash_log.tournament.payments import pool_account
from cardclash_seal import tree
from cardclash_seal.checkpoints import Checkpoint, Log, open_checkpoint
from cardclash_seal.errors import MalformedError, ProofError, SealError
from cardclash_seal.leaves import Ending, Leaf, Record, Transfer, key_of
from cardclash_seal.notes import VerifierKey
from cardclash_seal.receipts import Receipt

_NOT_SEALED = "is not in the sealed log: it was added, or had yet to be sealed"
_LACKED = "was sealed, but the export lacks it"


class ProofCheck:
    """Give it the export's matches, and then its closing lines."""

    def __init__(
        self, opening: Opening, keys: Sequence[VerifierKey] | None, claims: Claims, verdict: Verdict
    ) -> None:
        self._period = period = opening.period
        self._claims = claims
        self._verdict = verdict
        self._faults_before = len(verdict.faults) + verdict.unlisted
        self._spans = {log: Span(log, period) for log in Log} if period else {}
        self._coverage = period and Coverage(period)
        self._heads: dict[Log, tuple[int, str]] = {}  # the size and checkpoint of its stretches
        self._broken: set[Log] = set()  # whose proofs failed, so that nothing follows from them
        self._is_continued = False
        self._has_unchecked_match = False
        self._is_closed: dict[str, bool] = {}  # by the id of each of the file's tournaments
        self._unsealed_records: set[str] = set()  # whose head no signed leaf has had so far
        own_keys = []
        try:
            own_keys = [VerifierKey.parse(key) for key in opening.keys]
        except MalformedError as error:
            verdict.fail(f"the export's list of keys is damaged: {error}")
        self._keys = own_keys if keys is None else keys

    def add_match(self, match: ExportedMatch, table: Table | None) -> None:
        """`table` is None for a match that has failed, or is not asked about."""
        match_id, ledger = match.match_id, match.ledger
        claim = Claim(Log.MATCHES, match_id, match_id, 0)
        if table:
            ending = ending_of(match, table)
            facts = facts_of(ending) | {"unsettled": bool(ledger and ledger.head is None)}
            claim = claim._replace(at_ms=ending.at_ms, facts=facts)
        if not self._claims.add(claim):
            raise held_twice(match_id)
        if not table:
            self._has_unchecked_match = True
            return
        if self._period and not self._period.holds(claim.at_ms):
            self._fail(match_id, f"it ended at {when(claim.at_ms)}, outside the export's period")
        for transfer in transfer_claims(match_id, ledger.entries if ledger else ()):
            # Old files that were put together from several servers can repeat an id.
            if not self._claims.add(transfer) and self._period:
                self._fail(match_id, f"transfer {transfer.key} is another match's too")
        if match.receipt:
            self._check_receipt(claim, match.receipt)

    def add_tournament(self, tournament: ExportedTournament, *, is_verified: bool) -> None:
        tournament_id, ledger = tournament.tournament_id, tournament.ledger
        self._is_closed[tournament_id] = bool(is_verified and ledger and ledger.head is not None)
        if not is_verified:
            return
        self._unsealed_records.add(tournament_id)
        pool, entries = pool_account(tournament_id), ledger.entries if ledger else ()
        for transfer in pool_claims(pool, entries, tournament.head):
            if not self._claims.add(transfer):
                self._fail(pool, f"transfer {transfer.key} is in the export twice")

    def _check_receipt(self, claim: Claim, text: str) -> None:
        try:
            receipt = Receipt.parse(text)
            self._note_signed(receipt.verify(Log.MATCHES, self._keys), receipt.note)
            ending = Leaf.parse(receipt.leaf).content
            if not isinstance(ending, Ending):
                raise ProofError("it is not for a match")
            self._meet(claim, ending, is_signed=True)
        except SealError as error:
            self._claims.meet(claim.log, claim.key)
            self._fail(claim.match_id, f"its receipt does not hold: {error}")

    def add_closing(self, closing: Closing) -> None:
        if not self._is_continued and closing.period != self._period:
            self._verdict.fail("the export's first and last lines state different periods")
        self._is_continued = True
        for stretch in closing.stretches:
            if stretch.log not in tuple(Log):
                self._verdict.fail(f"there is no sealed log named {stretch.log!a:.40}")
            elif (log := Log(stretch.log)) not in self._broken:
                try:
                    self._add_stretch(log, stretch)
                except SealError as error:
                    self._break(log, error)
        if not closing.more:
            self._finish()

    def _add_stretch(self, log: Log, stretch: Stretch) -> None:
        head, start, leaves = (stretch.size, stretch.checkpoint), stretch.start, stretch.leaves
        if self._heads.setdefault(log, head) != head:
            raise ProofError("its leaves are not all under one checkpoint")
        if stretch.spans_period and not self._period:
            raise ProofError("its leaves span a period, which the export no longer states")
        if not 0 <= start < start + len(leaves) <= stretch.size:
            raise ProofError("its leaves do not fit the size of its checkpoint")
        if stretch.checkpoint:
            signed = open_checkpoint(stretch.checkpoint, log, self._keys)
            if signed.size != stretch.size:
                raise ProofError("its size is not that of its checkpoint")
            try:
                tree.verify_range(
                    start, stretch.before, leaves, stretch.after, signed.size, signed.root
                )
            except ProofError:
                which = f"leaves {start} to {start + len(leaves) - 1}"
                raise ProofError(f"{which} are not those that were signed") from None
            self._note_signed(signed, stretch.checkpoint)
        span = self._spans.get(log)
        for index, leaf in enumerate(map(Leaf.parse, leaves), start):
            if span and stretch.spans_period:
                span.add(index, leaf)
            elif span and span.has(index):
                continue
            if isinstance(leaf.content, Ending if log is Log.MATCHES else Transfer):
                if span:
                    span.note_filing(leaf.content, leaf.filed_ms)
                self._add_record(log, leaf.content, stretch)

    def _add_record(self, log: Log, record: Record, stretch: Stretch) -> None:
        is_due = bool(stretch.spans_period and self._period and self._period.holds(record.at_ms))
        if is_due and self._coverage and isinstance(record, Transfer):
            self._coverage.add(record)
        if claim := self._claims.get(log, key_of(record)):
            self._meet(claim, record, bool(stretch.checkpoint))
        elif isinstance(record, Ending):
            if is_due:
                ended = f"it ended at {when(record.at_ms)} and was sealed"
                self._verdict.fail(f"{ended}, but the export lacks it", record.match_id)
        elif record.match_id:
            self._check_unclaimed(record.match_id, record)
        elif tournament_id := record.tournament_id:
            if self._is_closed.get(tournament_id):
                what = f"its {record.kind} in transfer {record.transfer_id}"
                self._fail(pool_account(tournament_id), f"{what} {_LACKED}")
            elif is_due and record.head and tournament_id not in self._is_closed:
                detail = f"tournament {tournament_id} was settled in the period, but is left out"
                self._verdict.leave("no_tournament", detail)

    def _check_unclaimed(self, match_id: str, transfer: Transfer) -> None:
        match = self._claims.get(Log.MATCHES, match_id)
        if not match or not match.facts:
            return
        # The pot may have been settled, or the match refunded, while the export was being made.
        is_recent = not self._period or transfer.at_ms >= self._period.to_ms - FILING_SLACK_MS
        could_follow = transfer.kind == "adjustment" or match.facts["unsettled"]
        if not (could_follow and transfer.kind != "fee" and is_recent):
            what = f"its {transfer.kind} in transfer {transfer.transfer_id}"
            self._fail(match_id, f"{what} {_LACKED}")

    def _meet(self, claim: Claim, record: Record, is_signed: bool) -> None:
        # A later leaf is compared too, or one log could give two people different receipts.
        is_first = self._claims.meet(claim.log, claim.key)
        if not claim.facts:
            return
        if found := difference(claim.facts, record):
            where = "" if claim.log is Log.MATCHES else f"for transfer {claim.key}, "
            self._fail(claim.match_id, where + found)
        elif is_first and claim.log is Log.MATCHES:
            self._verdict.sealed += is_signed
        elif is_signed and isinstance(record, Transfer) and record.head:
            self._unsealed_records.discard(record.tournament_id or "")

    def _note_signed(self, checkpoint: Checkpoint, note: str) -> None:
        self._verdict.checkpoints[checkpoint.origin] = note
        if not self._verdict.has_own_keys:
            self._verdict.leave(
                "key_from_file",
                "the keys came from the file itself, and a forger would bring others. "
                "Give yours with --keys",
            )

    def _finish(self) -> None:
        verdict = self._verdict
        for log in Log:
            if log not in self._broken:
                try:
                    self._finish_log(log)
                except SealError as error:
                    self._break(log, error)
        for tournament_id in sorted(self._unsealed_records):
            detail = f"nothing signed has the head of the record of tournament {tournament_id}"
            verdict.leave("record_not_sealed", detail)
        if not self._coverage:
            verdict.leave("no_period", "the file states no period, so matches may be left out")
            return
        verdict.periods.append(self._coverage)
        self._coverage.is_complete = (
            len(verdict.faults) + verdict.unlisted == self._faults_before
            and not self._has_unchecked_match
            and all(self._heads.get(log, (0, ""))[1] for log in Log)
            and all(span.is_closed and not span.restores for span in self._spans.values())
        )

    def _finish_log(self, log: Log) -> None:
        verdict, unmet = self._verdict, (c for c in self._claims.unmet(log) if c.facts)
        if log not in self._heads:
            if self._period or next(unmet, None):
                self._lacks_proofs(log)
            return
        size, checkpoint = self._heads[log]
        if span := self._spans.get(log):
            span.finish(size)
            for code, detail in span.unchecked():
                verdict.leave(code, detail)
        for claim in unmet:
            what = "it" if log is Log.MATCHES else f"transfer {claim.key}"
            self._fail(claim.match_id, f"{what} {_NOT_SEALED}")
        if not checkpoint and verdict.has_own_keys:
            raise ProofError("it is not signed, though --keys was given")
        if not checkpoint:
            detail = f"the log of {log} is not signed, so anybody could have rewritten its leaves"
            verdict.leave("unsigned", detail)

    def _lacks_proofs(self, log: Log) -> None:
        if log is Log.LEDGER and not self._period:
            # Only an auditor can export these, and the sealed log of the match pins their amounts.
            detail = "the ledger's entries come without proofs, so their ids and times may be wrong"
            self._verdict.leave("ledger_not_proved", detail)
        elif self._verdict.has_own_keys:
            raise ProofError("the export lacks them, though --keys was given")
        elif self._heads and self._period:
            raise ProofError("they have been taken out of the export")
        else:
            self._verdict.leave(
                "no_proofs",
                "the file is old, or lacks proofs, so matches may have been changed or left out",
            )

    def _break(self, log: Log, error: SealError) -> None:
        self._broken.add(log)
        self._verdict.fail(f"the proofs from the log of {log} do not hold: {error}")

    def _fail(self, match_id: str, problem: str) -> None:
        if (tournament_id := match_id.removeprefix(pool_account(""))) in self._is_closed:
            self._verdict.fail_tournament(tournament_id, problem)
            return
        self._verdict.failed += self._claims.blame(match_id)
        self._verdict.fail(problem, match_id)
