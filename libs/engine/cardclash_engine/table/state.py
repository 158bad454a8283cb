"""A table's state, and how each event changes it. Nothing here judges."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from cardclash_engine.game import AnyGame
from cardclash_engine.games import GAMES
from cardclash_engine.randomness import derive_key
from cardclash_engine.table.events import (
    ClockResumed,
    ClockStopped,
    Dealt,
    Event,
    MatchEnded,
    MatchStarted,
    Moved,
    MoveRefusedLate,
    Revealed,
    SeatConnected,
    SeatDisconnected,
    SeatLeft,
    SeatReadied,
)


class Seat(NamedTuple):
    bot: str
    entropy: bytes | None  # None until the seat is ready
    away_since_ms: int | None
    cut_off: bool = False
    left: bool = False
    last_late_turn: int = 0

    @property
    def is_playing_human(self) -> bool:
        return not self.bot and not self.left


class Table(NamedTuple):
    start: MatchStarted
    game: AnyGame
    seats: tuple[Seat, ...]
    moves: tuple[Moved | None, ...]  # the open turn's, by seat
    past_moves: tuple[tuple[Moved | None, ...], ...] = ()
    state: Any = None  # the game's, from the deal on
    key: bytes = b""
    opens_at_ms: int = 0
    stopped_since_ms: int | None = None
    ending: MatchEnded | None = None

    @property
    def turn(self) -> int:
        """The number of the open turn, and 0 before the deal."""
        return 0 if self.state is None else len(self.past_moves) + 1

    @property
    def entropy(self) -> tuple[bytes, ...]:
        return tuple(seat.entropy or b"" for seat in self.seats)

    def held_until_ms(self, seat: Seat) -> int:
        """Until when the turn's clock waits for a seat that we cut off to find its way back."""
        if not seat.cut_off or seat.away_since_ms is None or seat.left:
            return 0
        return seat.away_since_ms + self.start.clocks.grace_ms // 2


def begin(start: MatchStarted) -> Table:
    seats = tuple(
        Seat(who.bot, b"", None) if who.bot else Seat("", None, 0) for who in start.occupants
    )
    return Table(start, GAMES[start.game, start.rules_version], seats, (None,) * len(seats))


def rebuild(events: Iterable[tuple[int, Event]]) -> Table:
    """The table after a log's `(at_ms, event)` pairs."""
    (_, start), *rest = events
    if not isinstance(start, MatchStarted):
        raise ValueError("a log begins with the match's start")
    table = begin(start)
    for at_ms, event in rest:
        table = evolve(table, event, at_ms)
    return table


def evolve(table: Table, event: Event, at_ms: int) -> Table:
    match event:
        case Moved():
            moves = (*table.moves[: event.seat], event, *table.moves[event.seat + 1 :])
            return table._replace(moves=moves)
        case Revealed():
            return table._replace(
                state=table.game.evolve(table.state, event.reveal),
                moves=(None,) * len(table.seats),
                past_moves=(*table.past_moves, table.moves),
                opens_at_ms=at_ms + table.start.clocks.reveal_pause_ms,
            )
        case SeatConnected():
            held_ms = min(at_ms, table.held_until_ms(table.seats[event.seat]))
            table = table._replace(opens_at_ms=max(table.opens_at_ms, held_ms))
            return _with_seat(table, event.seat, away_since_ms=None, cut_off=False)
        case SeatReadied():
            return _with_seat(table, event.seat, entropy=event.entropy)
        case Dealt():
            state = table.game.begin(table.start.setup, event.deal)
            key = derive_key(table.start.seed, table.entropy)
            return table._replace(state=state, key=key, opens_at_ms=at_ms)
        case MatchEnded():
            return table._replace(ending=event)
        case MoveRefusedLate():
            return _with_seat(table, event.seat, last_late_turn=event.turn)
        case SeatDisconnected():
            return _with_seat(table, event.seat, away_since_ms=at_ms, cut_off=event.cut_off)
        case SeatLeft():
            return _with_seat(table, event.seat, left=True)
        case ClockStopped():
            return table._replace(stopped_since_ms=event.since_ms)
        case ClockResumed():
            # Whoever is away could not have come back during the outage, so starts afresh.
            seats = tuple(
                s if s.away_since_ms is None else s._replace(away_since_ms=at_ms, cut_off=True)
                for s in table.seats
            )
            opens_at_ms = max(table.opens_at_ms, at_ms)
            return table._replace(seats=seats, stopped_since_ms=None, opens_at_ms=opens_at_ms)
        case MatchStarted():
            raise ValueError("a match starts only once")


def _with_seat(table: Table, seat: int, **changes: Any) -> Table:
    changed = table.seats[seat]._replace(**changes)
    return table._replace(seats=(*table.seats[:seat], changed, *table.seats[seat + 1 :]))
