"""What a match's ending means for its pairing."""

from collections.abc import Collection, Iterable

from cardclash_engine.table.clock import forfeits_at_ms
from cardclash_engine.table.decide import TOGETHER_MS
from cardclash_engine.table.events import EndReason, Outcome
from cardclash_engine.table.state import Table


def absent_seats(table: Table) -> tuple[int, ...]:
    """The seats whose absence had a match abandoned. None, if a fault of ours had a part in it."""
    if not table.ending or table.ending.reason is not EndReason.ABANDONED:
        return ()
    deadlines = {
        seat: at_ms
        for seat in range(len(table.seats))
        if (at_ms := forfeits_at_ms(table, seat)) is not None
    }
    first_ms = min(deadlines.values(), default=0)
    gone = tuple(seat for seat, at_ms in deadlines.items() if at_ms <= first_ms + TOGETHER_MS)
    return () if any(table.seats[seat].cut_off for seat in gone) else gone


def losers(outcomes: Iterable[Outcome], absent: Collection[int]) -> tuple[int, ...]:
    """The seats that lost, left or did not come, from each seat's outcome and `absent_seats`."""
    return tuple(
        seat for seat, outcome in enumerate(outcomes) if outcome is Outcome.LOSS or seat in absent
    )
