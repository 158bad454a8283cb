"""Card Clash: any card, with a Boost when the clash scores double."""

import random
from collections.abc import Sequence
from typing import Any

from cardclash import Client, Match, Turn
from cardclash_bench.games.interface import BenchGame
from cardclash_engine.card_clash.model import Pick
from cardclash_engine.card_clash.rules import is_doubled
from cardclash_proto.v1.match_pb2 import MatchState
from cardclash_proto.v1.play_pb2 import AttachRequest, HighlightRequest, LockInRequest


async def _no_deck(client: Client) -> list[str]:
    return [""]


async def _move(turn: Turn) -> tuple[Pick, bool]:
    slot = random.choice(list(turn.hand))
    pick = Pick(slot, is_doubled(turn.number) and turn.can_boost(slot))
    return pick, await turn.lock_in(slot, boost=pick.boost)


def _lost_to_clock(match: Match, moves_made: int) -> int:
    return sum(clash.timed_out[match.seat] for clash in match.clashes)


async def _no_page_deck(call: object) -> str:
    return ""


def _page_move(state: MatchState, seat: int) -> tuple[Pick, list[AttachRequest]]:
    view = state.card_clash
    slot = random.choice([slot for slot, card in enumerate(view.hand) if card])
    is_offered = view.boosts[seat] > 0 and not view.hand[slot].startswith(("A", "Joker"))
    pick = Pick(slot, view.doubled and is_offered)
    card: dict[str, Any] = {"match_id": state.match_id, "clash": state.turn, "slot": slot}
    # The page locks in only a card that has been highlighted.
    return pick, [
        AttachRequest(highlight=HighlightRequest(**card, order=state.opens_at_ms)),
        AttachRequest(lock_in=LockInRequest(**card, boost=pick.boost)),
    ]


def _page_lost_to_clock(states: Sequence[MatchState], seat: int, moves_made: int) -> int:
    return len({c.number for s in states for c in s.card_clash.clashes if c.timed_out[seat]})


BENCH = BenchGame(
    _no_deck,
    _move,
    _lost_to_clock,
    lambda state: list(state.card_clash.score),
    _no_page_deck,
    _page_move,
    _page_lost_to_clock,
)
