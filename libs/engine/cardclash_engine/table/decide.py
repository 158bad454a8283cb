"""Judges commands. Every transition of a match is here."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cardclash_engine.game import MadeBy, Refusal, side_of
from cardclash_engine.randomness import derive_key
from cardclash_engine.table import endings
from cardclash_engine.table.clock import bot_moves_at_ms, closes_at_ms, due_ms, forfeits_at_ms
from cardclash_engine.table.commands import (
    Abort,
    Command,
    Connect,
    Disconnect,
    Leave,
    Move,
    Ready,
    ResumeClock,
    StopClock,
    Tick,
)
from cardclash_engine.table.events import (
    ClockResumed,
    ClockStopped,
    Dealt,
    EndReason,
    Event,
    Moved,
    MoveRefusedLate,
    Revealed,
    SeatConnected,
    SeatDisconnected,
    SeatLeft,
    SeatReadied,
)
from cardclash_engine.table.state import Seat, Table, evolve

# Two connections that one cause breaks are never noticed in the same millisecond.
TOGETHER_MS = 250


class Decision(NamedTuple):
    """The events that a command caused, and the table after them.

    A repeated command succeeds with no events. A refused one has none either, except that a late
    move goes on record, for the player who asks why it did not count.
    """

    table: Table
    events: tuple[Event, ...] = ()
    refusal: Refusal | None = None


def decide(table: Table, command: Command, at_ms: int) -> Decision:
    if table.ending:
        return Decision(table, refusal=Refusal.MATCH_OVER)
    nothing = Decision(table)
    match command:
        case Move():
            return _move(table, command, at_ms)
        case Ready(seat, entropy):
            if table.state is not None or table.seats[seat].entropy is not None:
                return nothing
            return _go_on(_then(nothing, SeatReadied(seat, entropy), at_ms), at_ms)
        case Connect(seat) if table.seats[seat].away_since_ms is not None:
            return _then(nothing, SeatConnected(seat), at_ms)
        case Disconnect(seat, cut_off) if _is_news(table.seats[seat], cut_off):
            return _then(nothing, SeatDisconnected(seat, cut_off), at_ms)
        case Leave(seat) if not table.seats[seat].left:
            return _leave(table, seat, at_ms)
        case Tick(highlights):
            return _tick(table, highlights, at_ms)
        case StopClock(cause, since_ms) if table.stopped_since_ms is None:
            return _then(nothing, ClockStopped(cause, since_ms), at_ms)
        case ResumeClock() if table.stopped_since_ms is not None:
            too_late = _tick(table, {}, at_ms)
            return too_late if too_late.events else _then(nothing, ClockResumed(), at_ms)
        case Abort(reason):
            result = None if table.state is None else table.game.result(table.state)
            ending = endings.played_out(table, result) if result else endings.void(table, reason)
            return _then(nothing, ending, at_ms)
    return nothing


def _is_news(seat: Seat, cut_off: bool) -> bool:
    # A seat that has not yet arrived can be cut off too: its gateway may be what keeps it.
    return seat.away_since_ms is None or (cut_off and seat.away_since_ms == 0 and not seat.cut_off)


def check_move(table: Table, command: Move) -> Refusal | None:
    """Why this move cannot be the seat's for the open turn, whatever the time."""
    if table.ending:
        return Refusal.MATCH_OVER
    if table.seats[command.seat].left:
        return Refusal.SEAT_LEFT
    if table.state is None or command.turn > table.turn:
        return Refusal.TURN_NOT_OPEN
    if command.turn < table.turn:
        return Refusal.TURN_CLOSED
    if table.moves[command.seat]:
        return Refusal.ALREADY_LOCKED
    return table.game.check(table.state, command.seat, command.move)


def _move(table: Table, command: Move, at_ms: int) -> Decision:
    moved = Moved(command.seat, command.turn, command.move, MadeBy.PLAYER)
    refusal = check_move(table, command)
    if refusal is None and at_ms < table.opens_at_ms:
        refusal = Refusal.TURN_NOT_OPEN
    if refusal is None:
        return _go_on(_then(Decision(table), moved, at_ms), at_ms)
    if not 1 <= command.turn <= table.turn:
        return Decision(table, refusal=refusal)
    earlier = (*table.past_moves, table.moves)[command.turn - 1][command.seat]
    if earlier == moved:
        return Decision(table)
    beaten_by_clock = earlier is not None and earlier.made_by is not MadeBy.PLAYER
    # At most one a turn, so that a client cannot grow the log.
    unrecorded = command.turn > table.seats[command.seat].last_late_turn
    if refusal is Refusal.TURN_CLOSED and beaten_by_clock and unrecorded:
        late = MoveRefusedLate(command.seat, command.turn, command.move)
        return _then(Decision(table), late, at_ms)._replace(refusal=refusal)
    return Decision(table, refusal=refusal)


def _leave(table: Table, seat: int, at_ms: int) -> Decision:
    left = _then(Decision(table), SeatLeft(seat), at_ms)
    has_teammate = len(table.seats) > 2
    if has_teammate:
        return _go_on(left, at_ms)
    if not table.past_moves:
        return _then(left, endings.left_early(left.table, seat), at_ms)
    return _then(left, endings.forfeit(left.table, seat, EndReason.LEFT), at_ms)


def _tick(table: Table, highlights: Mapping[int, Any], at_ms: int) -> Decision:
    nothing = Decision(table)
    due = due_ms(table)
    if due is None or at_ms < due:
        return nothing
    if table.stopped_since_ms is not None:
        return _then(nothing, endings.void(table, EndReason.OUTAGE), at_ms)
    seats = range(len(table.seats))
    if due == closes_at_ms(table):
        if table.state is None:
            return _deal(nothing, at_ms)
        return _play_for(nothing, [s for s in seats if not table.moves[s]], highlights, at_ms)
    if bots := [s for s in seats if bot_moves_at_ms(table, s) == due]:
        return _play_for(nothing, bots, {}, at_ms)
    return _then(nothing, _ran_out(table, due), at_ms)


def _ran_out(table: Table, due: int) -> Event:
    deadlines = ((forfeits_at_ms(table, seat), seat) for seat in range(len(table.seats)))
    gone = sorted(
        (at, seat) for at, seat in deadlines if at is not None and at <= due + TOGETHER_MS
    )
    if not table.past_moves or len({side_of(seat) for _, seat in gone}) > 1:
        return endings.void(table, EndReason.ABANDONED)
    return endings.forfeit(table, gone[0][1], EndReason.DISCONNECTED)


def _go_on(so_far: Decision, at_ms: int) -> Decision:
    """Deal or reveal if nobody is left to wait for."""
    table = so_far.table
    if table.state is None:
        ready = all(seat.entropy is not None or seat.left for seat in table.seats)
        return _deal(so_far, at_ms) if ready else so_far
    if all(table.moves):
        return _reveal(so_far, at_ms)
    if table.game.has_choices:
        return so_far
    waiting = [seat for seat, moved in enumerate(table.moves) if not moved]
    if any(table.seats[seat].is_playing_human for seat in waiting):
        return so_far
    return _play_for(so_far, waiting, {}, at_ms)


def _deal(so_far: Decision, at_ms: int) -> Decision:
    table = so_far.table
    key = derive_key(table.start.seed, table.entropy)
    return _then(so_far, Dealt(table.game.deal(table.start.setup, key)), at_ms)


def _play_for(
    so_far: Decision, seats: Sequence[int], highlights: Mapping[int, Any], at_ms: int
) -> Decision:
    table = so_far.table
    for seat in seats:
        if policy := table.seats[seat].bot:
            move = table.game.bot_move(policy, table.state, table.turn, seat, table.key)
            made_by = MadeBy.BOT
        else:
            move, made_by = table.game.clock_move(
                table.state, seat, highlights.get(seat), table.key
            )
        so_far = _then(so_far, Moved(seat, table.turn, move, made_by), at_ms)
    return _reveal(so_far, at_ms) if all(so_far.table.moves) else so_far


def _reveal(so_far: Decision, at_ms: int) -> Decision:
    table = so_far.table
    moves = [moved.move for moved in table.moves if moved]
    reveal = table.game.resolve(table.state, moves, table.key)
    revealed = _then(so_far, Revealed(table.turn, reveal), at_ms)
    result = table.game.result(revealed.table.state)
    if result is None:
        return revealed
    return _then(revealed, endings.played_out(revealed.table, result), at_ms)


def _then(so_far: Decision, event: Event, at_ms: int) -> Decision:
    return Decision(evolve(so_far.table, event, at_ms), (*so_far.events, event))
