"""Holds a sealed log against its table, in both directions.

Each leaf, from a mark before the period until just after it, is compared with its row. The server
then lists the rows of that time which those leaves do not account for. Each must be waiting to be
sealed, or have a leaf elsewhere, which is compared too.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cardclash import ServerError
from cardclash_audit import seals
from cardclash_audit.connection import Admin
from cardclash_audit.problems import Problem, about, difference, name_of
from cardclash_audit.progress import Progress
from cardclash_audit.sealed_stretch import Page, Stretch
from cardclash_log.review.times import iso
from cardclash_proto.v1 import admin_pb2 as api
from cardclash_runtime.sealing.wire import DAMAGED
from cardclash_seal.checkpoints import Checkpoint, Log
from cardclash_seal.errors import MalformedError, SealError, SignatureError, UnknownKeyError
from cardclash_seal.leaves import (
    Beginning,
    Ending,
    Leaf,
    Mark,
    Record,
    Transfer,
    adds_to_totals,
    have_one_content,
    key_of,
)
from cardclash_seal.notes import VerifierKey

# Longer than a commit takes, and than most pots stay open.
MARGIN_MS = 15 * 60_000
_LATE_EXAMPLES = 5
_LOOK_BACK = 50


class SealedStart(NamedTuple):
    """The balances at a period's start, and the transfers that the period can hold."""

    mark_ms: int
    opening: Counter[str]
    after_id: int | None
    through_id: int | None


@dataclass
class Findings:
    log: Log
    checkpoint: Checkpoint | None = None  # None if the log runs unsealed
    leaves: int = 0  # that were compared
    waiting: int = 0  # rows that were not yet sealed
    late: int = 0  # rows that were sealed long after their own time
    late_examples: list[str] = field(default_factory=list)
    restores: list[Leaf] = field(default_factory=list)
    start: SealedStart | None = None
    problems: list[Problem] = field(default_factory=list)


async def compare(
    admin: Admin,
    log: Log,
    period: api.Period | None,
    keys: Sequence[VerifierKey] | None,
    progress: Progress,
) -> Findings:
    """With no `period`, all of the log. Given `keys`, a log that runs unsealed is a problem."""
    found = Findings(log)
    mark_ms = max(0, period.from_ms - MARGIN_MS) if period else None
    try:
        if stretch := await Stretch.open(admin, log, mark_ms, keys):
            found.checkpoint = stretch.checkpoint
            await _Comparison(stretch, period, found).run(progress)
        if keys is not None and not found.checkpoint:
            found.problems.append(_of_log("unsealed_log", log, "none of the keys has signed it"))
    except (SignatureError, UnknownKeyError) as error:
        found.problems.append(_of_log("wrong_signature", log, str(error)))
    except SealError as error:
        found.problems.append(_of_log("damaged_seal", log, str(error)))
    except ServerError as error:
        if not error.message.startswith(DAMAGED):
            raise
        cause = error.message.removeprefix(f"{DAMAGED}: ")
        found.problems.append(_of_log("damaged_seal", log, cause))
    return found


def _of_log(code: str, log: Log, cause: str) -> Problem:
    return Problem(code, "", "", f"the sealed log of {log}: {cause}")


class _Comparison:
    def __init__(self, stretch: Stretch, period: api.Period | None, found: Findings) -> None:
        self._stretch, self._period, self._found = stretch, period, found
        self._from_ms = period.from_ms if period else 0
        self._filed_ms = 0
        self._mark_ms: int | None = None  # if the stretch starts at one
        self._closed_ms: int | None = None  # if it ends before the log does
        self._totals: Counter[str] = Counter()
        self._opening: Counter[str] | None = Counter()
        self._ids: tuple[int, int] | None = None  # the least and the greatest

    async def run(self, progress: Progress) -> None:
        span = await self._walk(progress)
        if self._stretch.log is Log.MATCHES:
            await self._check_strays(span, self._mark_ms, self._closed_ms)
            return
        before = await self._transfer_before(span.start)
        least, greatest = self._ids or (None, before)
        after = before if before is None or least is None else min(before, least - 1)
        through = None if self._closed_ms is None else greatest
        low, high = (None if one is None else one + 1 for one in (after, through))
        await self._check_strays(span, low, high)
        is_sound = self._found.checkpoint and not self._found.problems
        if is_sound and self._mark_ms is not None and self._opening is not None:
            self._found.start = SealedStart(self._mark_ms, self._opening, after, through)

    async def _walk(self, progress: Progress) -> range:
        stretch, period = self._stretch, self._period
        span = range(stretch.start, stretch.size)
        async for page in stretch.pages(span):
            for index, leaf in self._compared(page):
                self._follow(index, leaf)
                if period and leaf.filed_ms >= period.to_ms + MARGIN_MS:
                    self._closed_ms = leaf.filed_ms
                    return range(span.start, index + 1)
            stop = page.start + len(page.leaves)
            progress(f"checking the seals of {stretch.log}", (stop - span.start) / len(span))
        return span

    def _follow(self, index: int, leaf: Leaf) -> None:
        """What holds between one leaf and the next."""
        content = leaf.content
        if leaf.filed_ms < self._filed_ms:
            self._damaged(f"leaf {index:,} is filed earlier than the leaf before it")
        self._filed_ms = leaf.filed_ms
        if index == self._stretch.start and index:
            if isinstance(content, Mark) and leaf.filed_ms <= self._from_ms:
                self._mark_ms = leaf.filed_ms
                self._totals, self._opening = (Counter(dict(content.totals)) for _ in range(2))
            else:
                self._damaged(f"leaf {index:,} was given as a mark before the period, and is none")
        elif isinstance(content, Mark):
            if (stated := Counter(dict(content.totals))) != self._totals:
                cause = f"leaf {index:,} has the totals {dict(stated)}, not {dict(self._totals)}"
                self._found.problems.append(_of_log("wrong_mark", self._stretch.log, cause))
                self._totals = stated
        elif isinstance(content, Beginning):
            if content.continues:
                self._found.restores.append(leaf)
        else:
            self._add(content)

    def _add(self, record: Record) -> None:
        for name, amount in adds_to_totals(record):
            self._totals[name] += amount
            if self._opening is not None and record.at_ms < self._from_ms:
                self._opening[name] += amount
        if isinstance(record, Transfer):
            known = (*(self._ids or ()), record.transfer_id)
            self._ids = min(known), max(known)

    def _compared(self, page: Page, only: set[int] | None = None) -> Iterator[tuple[int, Leaf]]:
        if page.first_unproven is not None:
            self._damaged(f"leaf {page.first_unproven:,} does not lead to the signed root")
        for index, (data, row) in enumerate(zip(page.leaves, page.rows, strict=True), page.start):
            if only is not None and index not in only:
                continue
            self._found.leaves += 1
            try:
                leaf = Leaf.parse(data)
            except MalformedError as error:
                self._damaged(f"leaf {index:,}: {error}")
                continue
            content = leaf.content
            if row.key != (key_of(content) if isinstance(content, Record) else ""):
                self._damaged(
                    f"leaf {index:,}, of {name_of(content)}, is stored under the id {row.key!r}: "
                    "it was repeated, moved or changed"
                )
            elif isinstance(content, Record):
                self._check_row(content, leaf.filed_ms, data, row.content)
            yield index, leaf

    def _check_row(self, sealed: Record, filed_ms: int, leaf: bytes, row: bytes) -> None:
        found = self._found
        if not row:
            detail = f"was sealed with the time {iso(sealed.at_ms)}, and has been deleted"
            found.problems.append(about("deleted", sealed, detail))
        elif not have_one_content(leaf, row):
            found.problems.append(about("changed", sealed, difference(sealed, _record(row))))
        elif filed_ms - sealed.at_ms > MARGIN_MS:
            found.late += 1
            if found.late <= _LATE_EXAMPLES:
                found.late_examples.append(f"{name_of(sealed)} {_times(sealed, filed_ms)}")
        elif isinstance(sealed, Transfer) and sealed.at_ms - filed_ms > MARGIN_MS:
            # One clock gives both times, and its coins would be in no period's sums until then.
            found.problems.append(about("postdated", sealed, _times(sealed, filed_ms)))

    async def _transfer_before(self, index: int) -> int | None:
        while index:
            span, ids = range(max(0, index - _LOOK_BACK), index), []
            async for page in self._stretch.pages(span):
                records = map(_record, page.leaves)
                ids += [one.transfer_id for one in records if isinstance(one, Transfer)]
            if ids:
                return ids[-1]
            index = span.start
        return None

    async def _check_strays(self, span: range, low: int | None, high: int | None) -> None:
        stretch = self._stretch
        request = api.ListStrayRowsRequest(
            log=seals.API_LOGS[stretch.log], start=span.start, stop=span.stop, low=low, high=high
        )
        while True:
            page = await stretch.admin.call(lambda stub: stub.ListStrayRows, request)
            elsewhere = set()
            for row in page.rows:
                record, has_leaf = _record(row.content), row.HasField("index")
                is_in_mark = has_leaf and row.index < span.start
                if record and record.at_ms < self._from_ms and not is_in_mark:
                    self._opening = None  # The leaves that were added up lack it.
                if has_leaf and row.index < stretch.size:
                    elsewhere.add(row.index)
                elif has_leaf or row.waiting:
                    self._found.waiting += 1
                elif record:
                    detail = (
                        f"is dated {iso(record.at_ms)} and was never sealed: it was added by hand"
                    )
                    self._found.problems.append(about("unsealed", record, detail))
                else:
                    self._damaged(f"the row {row.key!r} has no leaf, and cannot have one")
            while elsewhere:
                others = await stretch.page(range(min(elsewhere), max(elsewhere) + 1))
                list(self._compared(others, elsewhere))
                elsewhere -= set(range(others.start, others.start + len(others.leaves)))
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def _damaged(self, cause: str) -> None:
        self._found.problems.append(_of_log("damaged_seal", self._stretch.log, cause))


def _times(record: Record, filed_ms: int) -> str:
    return f"is dated {iso(record.at_ms)}, but was sealed at {iso(filed_ms)}"


def _record(data: bytes) -> Ending | Transfer | None:
    try:
        content = Leaf.parse(data).content
    except MalformedError:
        return None
    return content if isinstance(content, Record) else None
