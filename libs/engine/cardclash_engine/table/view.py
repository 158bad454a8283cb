"""What a seat or a spectator may see of a table. Updates and snapshots are both made from this."""

from enum import StrEnum
from typing import Any, NamedTuple

from cardclash_engine.game import MadeBy
from cardclash_engine.table.clock import closes_at_ms, forfeits_at_ms
from cardclash_engine.table.events import MatchEnded, Moved
from cardclash_engine.table.state import Table


class Phase(StrEnum):
    READYING = "readying"
    PLAYING = "playing"
    PAUSED = "paused"
    ENDED = "ended"


class SeatView(NamedTuple):
    """Open to every seat."""

    connected: bool
    acted: bool  # is ready, or has made its move for the open turn
    left: bool
    forfeits_at_ms: int | None


class Disclosure(NamedTuple):
    ending: MatchEnded
    seed: bytes
    entropy: tuple[bytes, ...]


class View(NamedTuple):
    phase: Phase
    turn: int
    opens_at_ms: int
    closes_at_ms: int
    seats: tuple[SeatView, ...]
    own_move: Any  # for the open turn
    game: Any  # the game's own view, from the deal on
    disclosure: Disclosure | None
    # By seat, whether the clock moved, for each of the last finished turns that were asked for.
    timed_out: tuple[tuple[bool, ...], ...]


def view(table: Table, seat: int, turns_known: int = 0) -> View:
    """`turns_known` finished turns are not told again."""
    own = table.moves[seat]
    return _view(
        table,
        turns_known,
        own.move if own else None,
        None if table.state is None else table.game.view(table.state, seat),
        Disclosure(table.ending, table.start.seed, table.entropy) if table.ending else None,
    )


def public_view(table: Table, turns_known: int = 0) -> View:
    """What both sides have seen. Even at the end it has no seed, which tells the unplayed cards."""
    show = table.game.public_view
    return _view(
        table,
        turns_known,
        None,
        show(table.state) if show and table.state is not None else None,
        Disclosure(table.ending, b"", ()) if table.ending else None,
    )


def _view(
    table: Table, turns_known: int, own_move: Any, game: Any, disclosure: Disclosure | None
) -> View:
    return View(
        _phase(table),
        table.turn,
        table.opens_at_ms,
        closes_at_ms(table),
        tuple([_seat_view(table, number) for number in range(len(table.seats))]),
        own_move,
        game,
        disclosure,
        tuple([_timed_out(moves) for moves in table.past_moves[turns_known:]]),
    )


def _timed_out(moves: tuple[Moved | None, ...]) -> tuple[bool, ...]:
    return tuple([not m or m.made_by not in (MadeBy.PLAYER, MadeBy.BOT) for m in moves])


def _phase(table: Table) -> Phase:
    if table.ending:
        return Phase.ENDED
    if table.stopped_since_ms is not None:
        return Phase.PAUSED
    return Phase.READYING if table.state is None else Phase.PLAYING


def _seat_view(table: Table, number: int) -> SeatView:
    seat = table.seats[number]
    acted = seat.entropy is not None if table.state is None else table.moves[number] is not None
    if seat.away_since_ms is None:
        return SeatView(True, acted, seat.left, None)
    running = table.stopped_since_ms is None and not table.ending
    return SeatView(False, acted, seat.left, forfeits_at_ms(table, number) if running else None)
