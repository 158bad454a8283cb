"""Seats players in a new match, and announces it."""

import secrets
from collections.abc import Sequence

import structlog

from cardclash_engine.game import AnyGame
from cardclash_engine.games import CURRENT
from cardclash_log.games import BY_API_GAME
from cardclash_matchmaker.activities import Entrant
from cardclash_matchmaker.catalog import Catalog, seats_in
from cardclash_proto.bus.v1.events_pb2 import Pairing
from cardclash_proto.v1.common_pb2 import Format, MatchKind
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.outbox import Transaction
from cardclash_runtime.database.connections import columns
from cardclash_runtime.ids import new_id, now_ms

_random = secrets.SystemRandom()

log = structlog.get_logger()


def game_of(format: Format) -> AnyGame:
    return CURRENT[BY_API_GAME[format.game].name]


def subject_of(pairing: Pairing) -> str:
    return subjects.PAIRED if pairing.format.fee else subjects.PAIRED_FREE


def at_random(format: Format, people: Sequence[Entrant], bot: str = "") -> list[Entrant | str]:
    """Seats for these people, with `bot` in any that are left."""
    seats: list[Entrant | str] = [*people, *[bot] * (seats_in(format) - len(people))]
    _random.shuffle(seats)
    return seats


def in_teams(people: Sequence[Entrant], one_team: set[str]) -> list[Entrant]:
    """Seats at random, but with `one_team` all even or all odd."""
    shuffled = _random.sample(people, len(people))
    teams = [[p for p in shuffled if (p.player_id in one_team) is side] for side in (True, False)]
    _random.shuffle(teams)
    return [person for lane in zip(*teams, strict=True) for person in lane]


class Pairer:
    def __init__(self, catalog: Catalog, life_s: float) -> None:
        self._catalog = catalog
        self._life_ms = round(life_s * 1000)

    def pairing(
        self,
        format: Format,
        kind: MatchKind.ValueType,
        seats: Sequence[Entrant | str],
        earns_xp: bool,
    ) -> Pairing:
        """Each of `seats` is a person or a bot's policy."""
        pairing = Pairing(
            match_id=new_id(),
            format=format,
            kind=kind,
            earns_xp=earns_xp,
            expires_at_ms=now_ms() + self._life_ms,
        )
        for seat in seats:
            if isinstance(seat, str):
                pairing.players.add(bot=seat)
            else:
                pairing.players.add(id=seat.player_id, name=seat.name)
        decks = [None if isinstance(seat, str) else seat.deck for seat in seats]
        self._catalog.write_setup(format, decks, pairing.setup)
        return pairing


async def record(tx: Transaction, pairings: Sequence[Pairing]) -> None:
    """From here on only the match's PotRefused or MatchEnded frees its players."""
    seats = [(p.id, pairing.match_id) for pairing in pairings for p in pairing.players if p.id]
    await tx.sql.execute(
        """
        WITH seated AS (
            UPDATE matchmaker.activities a SET match_id = seat.match_id
            FROM unnest($1::uuid[], $2::uuid[]) seat (player_id, match_id)
            WHERE a.player_id = seat.player_id AND a.player_id = ANY($1::uuid[])
        )
        INSERT INTO matchmaker.pairings (match_id, pairing)
        SELECT * FROM unnest($3::uuid[], $4::bytea[])""",
        *columns(seats, 2),
        *columns([(p.match_id, p.SerializeToString()) for p in pairings], 2),
    )
    for pairing in pairings:
        tx.announce(subject_of(pairing), pairing)
        log.info(
            "paired", match_id=pairing.match_id, players=[p.id or p.bot for p in pairing.players]
        )
