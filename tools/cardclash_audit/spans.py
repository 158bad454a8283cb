"""Follows one log's leaves across an export's period, to see that they leave nothing out."""

from collections.abc import Iterator

from cardclash_audit.sealed_facts import when
from cardclash_audit.verdict import Unchecked
from cardclash_log.export_parts import FILING_SLACK_MS, Period
from cardclash_seal.checkpoints import Log
from cardclash_seal.errors import ProofError
from cardclash_seal.leaves import Beginning, Ending, Leaf, Mark, Transfer, key_of


class Span:
    def __init__(self, log: Log, period: Period) -> None:
        self.is_closed = False
        self.restores: list[int] = []  # when the last leaf that each kept was filed
        self._log = log
        self._period = period
        self._next: int | None = None
        self._filed_ms = 0
        self._late = 0
        self._first_late = ""

    def add(self, index: int, leaf: Leaf) -> None:
        period, content = self._period, leaf.content
        if self._next is None and index and leaf.filed_ms >= period.from_ms - FILING_SLACK_MS:
            raise ProofError(f"its leaves begin at {when(leaf.filed_ms)}, too late for the period")
        if self._next not in (None, index):
            raise ProofError(f"leaf {index} stands where leaf {self._next} should")
        self._next, self._filed_ms = index + 1, leaf.filed_ms
        slack_ms = 0 if isinstance(content, Mark) else FILING_SLACK_MS
        self.is_closed |= leaf.filed_ms >= period.to_ms + slack_ms
        if isinstance(content, Beginning) and content.continues and leaf.filed_ms < period.to_ms:
            self.restores.append(leaf.filed_ms)
        if isinstance(content, Ending | Transfer) and period.holds(leaf.filed_ms):
            self._note_if_late(content, leaf.filed_ms)

    def _note_if_late(self, record: Ending | Transfer, filed_ms: int) -> None:
        if filed_ms - record.at_ms > FILING_SLACK_MS:
            self._late += 1
            self._first_late = self._first_late or (
                f"{'match' if self._log is Log.MATCHES else 'transfer'} {key_of(record)}, "
                f"dated {when(record.at_ms)} and filed at {when(filed_ms)}"
            )

    def finish(self, size: int) -> None:
        """`size` is the checkpoint's."""
        if self._next is None:
            raise ProofError("none of its leaves span the period")
        if self._next != size and self._filed_ms < self._period.to_ms + FILING_SLACK_MS:
            raise ProofError(f"its leaves stop at {when(self._filed_ms)}, too soon for the period")

    def unchecked(self) -> Iterator[Unchecked]:
        log = f"the log of {self._log}"
        if not self.is_closed:
            yield Unchecked(
                "period_not_closed",
                f"the period is not closed in {log}, so the export is complete only up to "
                f"its last leaf, of {when(self._filed_ms)}",
            )
        for filed_ms in self.restores:
            yield Unchecked(
                "restored",
                f"{log} was restored from a backup that ends at {when(filed_ms)}. "
                "Whatever was sealed from then until the restore is lost",
            )
        if self._late:
            yield Unchecked(
                "filed_late",
                f"{log} has {self._late:,} rows that were sealed long after their dates, by an "
                f"outage or by backdating. The first is {self._first_late}",
            )
