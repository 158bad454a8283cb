"""Clash Cardz: a starter deck, flipped to the end."""

import random
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from cardclash import Client, Match, Turn
from cardclash_bench.games.interface import BenchGame
from cardclash_engine.clash_cardz.model import Flip
from cardclash_proto.v1.match_pb2 import MatchState
from cardclash_proto.v1.play_pb2 import AttachRequest, FlipRequest


async def _starter_decks(client: Client) -> list[str]:
    return [deck.id async for deck in client.decks.list() if deck.starter]


async def _move(turn: Turn) -> tuple[Flip, bool]:
    return Flip(), await turn.flip()


def _lost_to_clock(match: Match, moves_made: int) -> int:
    return len(match.flips) - moves_made


async def _page_deck_id(call: Callable[..., Awaitable[Any]]) -> str:
    decks = (await call("ListDecks", page_size=100)).decks
    return str(random.choice([deck.id for deck in decks if deck.starter]))


def _page_move(state: MatchState, seat: int) -> tuple[Flip, list[AttachRequest]]:
    return Flip(), [AttachRequest(flip=FlipRequest(match_id=state.match_id, turn=state.turn))]


def _page_lost_to_clock(states: Sequence[MatchState], seat: int, moves_made: int) -> int:
    return len({turn.number for s in states for turn in s.clash_cardz.turns}) - moves_made


BENCH = BenchGame(
    _starter_decks,
    _move,
    _lost_to_clock,
    lambda state: list(state.clash_cardz.hp),
    _page_deck_id,
    _page_move,
    _page_lost_to_clock,
)
