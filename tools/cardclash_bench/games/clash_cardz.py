"""Clash Cardz: a starter deck, flipped to the end."""

from cardclash import Client, Match, Turn
from cardclash_bench.games.interface import BenchGame
from cardclash_engine.clash_cardz.model import Flip


async def _starter_decks(client: Client) -> list[str]:
    return [deck.id async for deck in client.decks.list() if deck.starter]


async def _move(turn: Turn) -> tuple[Flip, bool]:
    return Flip(), await turn.flip()


def _lost_to_clock(match: Match, moves_made: int) -> int:
    return len(match.flips) - moves_made


BENCH = BenchGame(_starter_decks, _move, _lost_to_clock)
