"""A tournament's state, and how each event changes it. Nothing here judges."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from cardclash_engine.tournament.events import (
    NOBODY,
    CalledOff,
    CallMissed,
    Created,
    DecidedBy,
    Drawn,
    Entered,
    Entry,
    Event,
    Finished,
    MatchCalled,
    MatchReported,
    PairingDecided,
    Retired,
    Terms,
    Withdrew,
)


class Pairing(NamedTuple):
    """Pairings are numbered from 0, round by round, so the final is the last."""

    number: int
    round: int  # from 1
    players: tuple[str | None, str | None] = (None, None)  # by seat: None until known, or NOBODY
    since_ms: int = 0  # when it last got a player or a report
    match_id: str = ""  # of the match in progress
    reports: tuple[MatchReported, ...] = ()
    missed: tuple[int, ...] = ()  # the seats that missed their call
    winner: str = NOBODY
    decided_by: DecidedBy | None = None

    @property
    def is_ready(self) -> bool:
        """Whether it waits for nothing but a match to be called."""
        return not self.decided_by and not self.match_id and None not in self.players


class Tournament(NamedTuple):
    terms: Terms
    seed: bytes
    entries: Mapping[str, Entry]  # by player, in the order of entry, without those withdrawn
    withdrawn: tuple[Withdrew, ...] = ()
    draw_seed: bytes = b""  # public, from the start on
    pairings: tuple[Pairing, ...] = ()  # empty before the start
    retired: frozenset[str] = frozenset()
    ending: Finished | CalledOff | None = None

    @property
    def pool(self) -> int:
        return self.terms.fee * len(self.entries) + self.terms.house_coins

    def pairing_of(self, player_id: str) -> Pairing | None:
        """Where the player is or waits. None before the start, once out, and after the end."""
        if self.ending or player_id not in self.entries:
            return None
        return next((p for p in self.pairings if not p.decided_by and player_id in p.players), None)

    def after(self, pairing: int) -> int:
        """The number of the pairing that this one's winner goes to."""
        return (len(self.pairings) + 1 + pairing) // 2


def begin(created: Created) -> Tournament:
    return Tournament(created.terms, created.seed, {})


def rebuild(events: Iterable[tuple[int, Event]]) -> Tournament:
    """The tournament after a record's `(at_ms, event)` pairs."""
    (_, created), *rest = events
    if not isinstance(created, Created):
        raise ValueError("a record begins with the tournament's creation")
    tournament = begin(created)
    for at_ms, event in rest:
        tournament = evolve(tournament, event, at_ms)
    return tournament


def evolve(tournament: Tournament, event: Event, at_ms: int) -> Tournament:
    match event:
        case Entered(entry):
            return tournament._replace(entries={**tournament.entries, entry.player_id: entry})
        case MatchCalled(number, match_id):
            return _with_pairing(tournament, number, match_id=match_id)
        case MatchReported(number):
            reports = (*tournament.pairings[number].reports, event)
            return _with_pairing(tournament, number, match_id="", reports=reports, since_ms=at_ms)
        case PairingDecided(number, winner, by):
            tournament = _with_pairing(tournament, number, winner=winner, decided_by=by)
            if number == len(tournament.pairings) - 1:
                return tournament
            after = tournament.pairings[tournament.after(number)]
            players = (after.players[0], winner) if number % 2 else (winner, after.players[1])
            return _with_pairing(tournament, after.number, players=players, since_ms=at_ms)
        case Withdrew(player_id):
            entries = dict(tournament.entries)
            del entries[player_id]
            return tournament._replace(entries=entries, withdrawn=(*tournament.withdrawn, event))
        case Drawn(draw_seed, slots):
            return tournament._replace(draw_seed=draw_seed, pairings=_bracket(slots, at_ms))
        case CallMissed(number, seats):
            return _with_pairing(tournament, number, missed=seats)
        case Retired(player_id):
            return tournament._replace(retired=tournament.retired | {player_id})
        case Finished() | CalledOff():
            return tournament._replace(ending=event)
        case Created():
            raise ValueError("a tournament is created only once")


def _bracket(slots: tuple[str, ...], at_ms: int) -> tuple[Pairing, ...]:
    size = len(slots)
    first = (Pairing(n, 1, (slots[2 * n], slots[2 * n + 1]), at_ms) for n in range(size // 2))
    later = (
        Pairing(n, size.bit_length() - (size - 1 - n).bit_length())
        for n in range(size // 2, size - 1)
    )
    return (*first, *later)


def _with_pairing(tournament: Tournament, number: int, **changes: Any) -> Tournament:
    pairings = list(tournament.pairings)
    pairings[number] = pairings[number]._replace(**changes)
    return tournament._replace(pairings=tuple(pairings))
