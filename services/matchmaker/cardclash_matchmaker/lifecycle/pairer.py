"""Seats people and bots in a new match."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from cardclash_matchmaker.activities.model import Entrant
from cardclash_matchmaker.catalog import Catalog
from cardclash_matchmaker.formats import Format
from cardclash_proto.bus.v1.events_pb2 import Pairing
from cardclash_proto.v1.common_pb2 import (
    MATCH_KIND_FRIENDS,
    MATCH_KIND_PRACTICE,
    MATCH_KIND_QUICK,
    MATCH_KIND_TOURNAMENT,
    MatchKind,
)
from cardclash_runtime.ids import new_id


class Pairer:
    """Each `now_ms` is by the database's clock, by which a match worker judges the expiry."""

    def __init__(self, catalog: Catalog, life_s: float, random: Random) -> None:
        self._catalog = catalog
        self._life_ms = round(life_s * 1000)
        self._random = random

    def quick_match(self, format: Format, people: Sequence[Entrant], now_ms: int) -> Pairing:
        """The house takes any seats that are left."""
        seats = self._at_random(format, people, format.rules.strong_bot)
        return self._pairing(format, MATCH_KIND_QUICK, seats, now_ms, earns_xp=True)

    def quick_match_of_teams(
        self, format: Format, teams: Sequence[Sequence[Entrant]], now_ms: int
    ) -> Pairing:
        return self._pairing(format, MATCH_KIND_QUICK, self._in_teams(teams), now_ms, earns_xp=True)

    def practice(self, format: Format, person: Entrant, bot: str, now_ms: int) -> Pairing:
        seats = self._at_random(format, [person], bot)
        return self._pairing(format, MATCH_KIND_PRACTICE, seats, now_ms, earns_xp=False)

    def between_friends(
        self, format: Format, teams: Sequence[Sequence[Entrant]], earns_xp: bool, now_ms: int
    ) -> Pairing:
        return self._pairing(format, MATCH_KIND_FRIENDS, self._in_teams(teams), now_ms, earns_xp)

    def _in_teams(self, teams: Sequence[Sequence[Entrant]]) -> list[Entrant]:
        """At random, but with one team in the even seats and the other in the odd."""
        shuffled = [self._random.sample(team, len(team)) for team in teams]
        self._random.shuffle(shuffled)
        return [person for lane in zip(*shuffled, strict=True) for person in lane]

    def in_tournament(
        self, id: str, format: Format, people: Sequence[Entrant], earns_xp: bool, now_ms: int
    ) -> Pairing:
        """In the bracket's order, and free: the fee was for the entry."""
        free = replace(format, fee=0)
        pairing = self._pairing(free, MATCH_KIND_TOURNAMENT, people, now_ms, earns_xp)
        pairing.tournament_id = id
        return pairing

    def _at_random(
        self, format: Format, people: Sequence[Entrant], bot: str
    ) -> list[Entrant | str]:
        seats: list[Entrant | str] = [*people, *[bot] * (format.seats - len(people))]
        self._random.shuffle(seats)
        return seats

    def _pairing(
        self,
        format: Format,
        kind: MatchKind.ValueType,
        seats: Sequence[Entrant | str],
        now_ms: int,
        earns_xp: bool,
    ) -> Pairing:
        """Each of `seats` holds a person or a bot's policy."""
        pairing = Pairing(
            match_id=new_id(),
            format=format.as_message(),
            kind=kind,
            earns_xp=earns_xp,
            expires_at_ms=now_ms + self._life_ms,
        )
        for seat in seats:
            if isinstance(seat, str):
                pairing.players.add(bot=seat)
            else:
                pairing.players.add(id=seat.player_id, name=seat.name)
        decks = [None if isinstance(seat, str) else seat.deck for seat in seats]
        self._catalog.write_setup(format, decks, pairing.setup)
        return pairing
