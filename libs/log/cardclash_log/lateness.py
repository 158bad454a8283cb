"""How late an honest worker can have accepted a move.

A worker acts on a deadline only at the end of a round that began after it. Unless the clocks stop,
the round before, the sleep and that round take at most three times `stall_s` and a second: 5.5 s by
default. A log does not state `stall_s`, so the limit leaves room for twice the default.
"""

from collections.abc import Sequence

from cardclash_engine.table import events as ev
from cardclash_engine.table.clock import closes_at_ms
from cardclash_engine.table.state import Table

MAX_LATE_MS = 10_000


def overdue_ms(table: Table, at_ms: int) -> int:
    """How long ago the open turn should have closed. Nothing is overdue while the clocks stand."""
    if table.state is None or table.stopped_since_ms is not None:
        return 0
    return max(0, at_ms - closes_at_ms(table))


def is_too_late(table: Table, log: Sequence[tuple[int, ev.Event]], seq: int, limit_ms: int) -> bool:
    """Whether nothing explains the move at `seq`. `table` is that before it."""
    at_ms = log[seq][0]
    late_ms = overdue_ms(table, at_ms)
    if late_ms <= limit_ms:
        return False
    # The clock stops waiting for a seat that leaves, which can put the deadline in the past.
    if any(isinstance(e, ev.SeatLeft) and at_ms - then <= limit_ms for then, e in log[:seq]):
        return False
    # Release 0.1.0 could take a move on waking from a stall, before it had noticed the stall.
    for then, event in log[seq:]:
        if then - at_ms > limit_ms:
            break
        if isinstance(event, ev.ClockStopped):
            return event.since_ms > at_ms - late_ms + limit_ms
        if isinstance(event, ev.MatchEnded):
            # No stop can follow an ending. A longer stall would have voided the match.
            return late_ms > limit_ms + table.start.clocks.grace_ms
    return True
