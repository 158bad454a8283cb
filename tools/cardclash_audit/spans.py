"""Follows one log's leaves across an export's period, to see that they leave nothing out."""

from collections import Counter
from collections.abc import Iterator

from cardclash_audit.sealed_facts import when
from cardclash_audit.verdict import Unchecked
from cardclash_log.export_parts import FILING_SLACK_MS, Period
from cardclash_seal.checkpoints import Log
from cardclash_seal.errors import ProofError
from cardclash_seal.leaves import Beginning, Leaf, Mark, Record, key_of

_MISFILED = {
    "filed_late": "long after their dates, by an outage or by backdating",
    "dated_ahead": "long before their dates, so they may be in no period's export",
}


class Span:
    def __init__(self, log: Log, period: Period) -> None:
        self.is_closed = False
        self.restores: list[int] = []  # when the last leaf that each kept was filed
        self._log = log
        self._period = period
        self._first = 0
        self._next: int | None = None
        self._filed_ms = 0
        self._misfiled: Counter[str] = Counter()
        self._first_misfiled: dict[str, str] = {}

    def has(self, index: int) -> bool:
        return self._next is not None and self._first <= index < self._next

    def add(self, index: int, leaf: Leaf) -> None:
        period, content = self._period, leaf.content
        if self._next is None and index and leaf.filed_ms >= period.from_ms - FILING_SLACK_MS:
            raise ProofError(f"its leaves begin at {when(leaf.filed_ms)}, too late for the period")
        if self._next not in (None, index):
            raise ProofError(f"leaf {index} stands where leaf {self._next} should")
        if self._next is None:
            self._first = index
        self._next, self._filed_ms = index + 1, leaf.filed_ms
        slack_ms = 0 if isinstance(content, Mark) else FILING_SLACK_MS
        self.is_closed |= leaf.filed_ms >= period.to_ms + slack_ms
        if isinstance(content, Beginning) and content.continues and leaf.filed_ms < period.to_ms:
            self.restores.append(leaf.filed_ms)

    def note_filing(self, record: Record, filed_ms: int) -> None:
        """For any leaf of the export, in the span or not."""
        is_of_period = self._period.holds(filed_ms) or self._period.holds(record.at_ms)
        if is_of_period and abs(filed_ms - record.at_ms) > FILING_SLACK_MS:
            code = "filed_late" if filed_ms > record.at_ms else "dated_ahead"
            self._misfiled[code] += 1
            self._first_misfiled.setdefault(
                code,
                f"{'match' if self._log is Log.MATCHES else 'transfer'} {key_of(record)}, "
                f"dated {when(record.at_ms)} and filed at {when(filed_ms)}",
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
        for code, count in self._misfiled.items():
            yield Unchecked(
                code,
                f"{log} has {count:,} rows that were sealed {_MISFILED[code]}. "
                f"The first is {self._first_misfiled[code]}",
            )
