"""Card Clash: any card, with a Boost when the clash scores double."""

import random

from cardclash import Client, Match, Turn
from cardclash_bench.games.interface import BenchGame
from cardclash_engine.card_clash.model import Pick
from cardclash_engine.card_clash.rules import is_doubled


async def _no_deck(client: Client) -> list[str]:
    return [""]


async def _move(turn: Turn) -> tuple[Pick, bool]:
    slot = random.choice(list(turn.hand))
    pick = Pick(slot, is_doubled(turn.number) and turn.can_boost(slot))
    return pick, await turn.lock_in(slot, boost=pick.boost)


def _lost_to_clock(match: Match, moves_made: int) -> int:
    return sum(clash.timed_out[match.seat] for clash in match.clashes)


BENCH = BenchGame(_no_deck, _move, _lost_to_clock)
