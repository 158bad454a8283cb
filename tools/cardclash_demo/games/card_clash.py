"""How the demo plays and tells Card Clash."""

import random
from collections.abc import Callable, Iterator, Sequence

from cardclash import Client, Match, Mode, Turn
from cardclash_demo.games.interface import DemoGame
from cardclash_engine.card_clash.cards import BY_CODE


async def _no_decks(players: Sequence[Client], say: Callable[[str], None]) -> list[str]:
    return [""] * len(players)


async def _move(turn: Turn) -> bool:
    slot = _choose_slot(turn)
    worth_it = turn.state.card_clash.doubled or random.random() < 0.25
    return await turn.lock_in(slot, boost=worth_it and turn.can_boost(slot))


def _choose_slot(turn: Turn) -> int:
    """The best card when the clash scores double, and otherwise any."""
    hand = turn.hand
    if turn.state.card_clash.doubled and turn.match.mode is Mode.REVEALED:
        return max(hand, key=lambda slot: BY_CODE[hand[slot]].rank)
    return random.choice(list(hand))


def _tell(match: Match, index: int, names: Sequence[str]) -> Iterator[str]:
    clash = match.clashes[index]
    plays = [
        f"{name} {card + '+Boost' * boosted:<9}"
        for name, card, boosted in zip(names, clash.cards, clash.boosted, strict=True)
    ]
    scored = [f"{name} +{won}" for name, won in zip(names, clash.points, strict=True) if won]
    notes = [*(scored or ["tie"]), *["upset"] * clash.upset, *["doubled"] * clash.doubled]
    score = [sum(past.points[seat] for past in match.clashes[: index + 1]) for seat in (0, 1)]
    standing = f"{score[0]:>3} : {score[1]:<3}"
    yield f"Clash {clash.number:>2}  {' '.join(plays)} {standing}  {', '.join(notes)}"


DEMO = DemoGame(_no_decks, _move, _tell)
