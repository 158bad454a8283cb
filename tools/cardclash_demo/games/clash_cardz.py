"""How the demo plays and tells Clash Cardz."""

import random
from collections.abc import Callable, Iterator, Sequence

from cardclash import Client, Match, Turn
from cardclash_demo.games.interface import DemoGame
from cardclash_proto.v1 import clash_cardz_pb2


async def _choose_decks(players: Sequence[Client], say: Callable[[str], None]) -> list[str]:
    starters = [deck async for deck in players[0].decks.list() if deck.starter]
    random.shuffle(starters)
    decks = [starters[n % len(starters)] for n in range(len(players))]
    for player, deck in zip(players, decks, strict=True):
        say(f"{player.player.name} takes the starter deck {deck.name}.")
    return [deck.id for deck in decks]


def _tell(match: Match, index: int, names: Sequence[str]) -> Iterator[str]:
    turn = match.flips[index]
    cards = [match.cards[card_id] for card_id in turn.flipped]
    shown = [
        f"{name}'s {card.name} ({_colour(card)})" for name, card in zip(names, cards, strict=False)
    ]
    yield f"Turn {turn.number:>2}  hp {turn.hp[0]} : {turn.hp[1]}"
    for number, lane in enumerate(turn.lanes):
        if lane.HasField("winner"):
            yield f"    {shown[lane.winner]} beats {shown[lane.winner ^ 1]}."
        else:
            yield f"    {shown[2 * number]} ties with {shown[2 * number + 1]}."
    for step in turn.steps:
        if step.kind == clash_cardz_pb2.STEP_KIND_ACTIVATED:
            card = match.cards[step.cause.card_id]
            yield f"      {card.name}: {card.rules_text}"


def _colour(card: clash_cardz_pb2.CardDefinition) -> str:
    return clash_cardz_pb2.Element.Name(card.element).removeprefix("ELEMENT_").title()


DEMO = DemoGame(_choose_decks, Turn.flip, _tell)
