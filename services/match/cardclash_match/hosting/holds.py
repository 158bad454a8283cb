"""Gives a turn back, in place of letting it run out on a player whom a gateway kept waiting.

Nothing is done before a deadline falls due, so an overload adds no work for the matches that keep
up. Then the clock is stopped and resumed at once, which opens the turn afresh.
"""

from collections.abc import Callable, Collection
from typing import TypeAlias

from cardclash_engine.table.clock import closes_at_ms, due_ms, forfeits_at_ms
from cardclash_engine.table.commands import Command, ResumeClock, StopClock
from cardclash_engine.table.events import OutageCause
from cardclash_engine.table.state import Table
from cardclash_log.lateness import MAX_LATE_MS, overdue_ms
from cardclash_match.hosting.live import LiveMatch

# A turn that has been held for this long counts as an outage, which voids its match.
LONGEST_HOLD_MS = 120_000

# Given a player's gateways, since when, and the time now.
WasBehind: TypeAlias = Callable[[Collection[str], float, float], bool]


def seats_at_stake(table: Table) -> list[int]:
    """The people who would lose a move or the match at the table's next deadline."""
    due = due_ms(table)
    if due is None or table.stopped_since_ms is not None:
        return []
    closes = due == closes_at_ms(table)
    dealt = table.state is not None
    return [
        number
        for number, seat in enumerate(table.seats)
        if seat.is_playing_human
        and (
            forfeits_at_ms(table, number) == due
            or (closes and (table.moves[number] if dealt else seat.entropy) is None)
        )
    ]


def owning_up(table: Table, now_ms: int) -> tuple[Command, ...]:
    """What to apply before a move that finds its turn still open long after the deadline.

    The worker has stalled, and may not have noticed. A verifier takes such a move for a forgery
    unless the log shows the stall.
    """
    # A second to spare, since the move is stamped after this.
    if overdue_ms(table, now_ms) <= MAX_LATE_MS - 1000:
        return ()
    return StopClock(OutageCause.WORKER, now_ms), ResumeClock()


def hold(match: LiveMatch, was_behind: WasBehind, now_s: float) -> tuple[Command, ...]:
    """What to apply in place of the tick that is due, if anything."""
    table = match.table
    # A player's time to think begins when the last reveal arrives.
    shown_at_s = match.origin_s + (table.opens_at_ms - table.start.clocks.reveal_pause_ms) / 1000
    gateways = match.subscribers.gateways
    people = (table.start.occupants[seat].player_id for seat in seats_at_stake(table))
    if not any(was_behind(gateways[player_id], shown_at_s, now_s) for player_id in people):
        return ()
    now_ms = match.at_ms(now_s)
    held_since_ms = match.held_since_ms.setdefault(table.turn, now_ms)
    since_ms = held_since_ms if now_ms - held_since_ms >= LONGEST_HOLD_MS else now_ms
    return StopClock(OutageCause.GATEWAYS, since_ms), ResumeClock()
