"""When things fall due at a table."""

from cardclash_engine.randomness import RandomStream
from cardclash_engine.table.state import Table


def closes_at_ms(table: Table) -> int:
    """The deadline of the open turn, or of the wait for Ready before the deal."""
    runs_from_ms = table.opens_at_ms
    for seat in table.seats:
        if seat.cut_off:
            runs_from_ms = max(runs_from_ms, table.held_until_ms(seat))
    clocks = table.start.clocks
    return runs_from_ms + (clocks.ready_ms if table.state is None else clocks.turn_ms)


def forfeits_at_ms(table: Table, seat: int) -> int | None:
    away_since_ms = table.seats[seat].away_since_ms
    if away_since_ms is None or table.seats[seat].left or not table.game.has_choices:
        return None
    return away_since_ms + table.start.clocks.grace_ms


def bot_moves_at_ms(table: Table, seat: int) -> int | None:
    if not table.seats[seat].bot or table.moves[seat] or table.state is None:
        return None
    if not table.game.has_choices:
        return None
    # From a stream of its own, so that the pause says nothing about the bot's cards.
    percent = 40 + RandomStream(table.key, f"bot-pause/{table.turn}/{seat}").below(61)
    return table.opens_at_ms + table.start.clocks.bot_pause_ms * percent // 100


def due_ms(table: Table) -> int | None:
    """The earliest time at which a Tick does something, or None once the match has ended."""
    if table.ending:
        return None
    if table.stopped_since_ms is not None:
        return table.stopped_since_ms + table.start.clocks.grace_ms
    due = closes_at_ms(table)
    for number, seat in enumerate(table.seats):
        if seat.bot or seat.away_since_ms is not None:
            at_ms = bot_moves_at_ms(table, number) if seat.bot else forfeits_at_ms(table, number)
            if at_ms is not None and at_ms < due:
                due = at_ms
    return due
