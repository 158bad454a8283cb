"""Clash Cardz scenarios: cards and decks, played out on the server's rules."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from cardclash_cards import shipped_set
from cardclash_cards.card_data import read_card
from cardclash_cards.problems import fold, suggestion
from cardclash_cards.set_file import MAX_CARDS
from cardclash_cards.textfile import InputError
from cardclash_engine.clash_cardz import rules
from cardclash_engine.clash_cardz.cards import Card
from cardclash_engine.clash_cardz.model import Deal, DealtDeck, Setup
from cardclash_lab.scenario import JsonObject, Scenario, parse, quote, result_name

MAX_DECK_CARDS = 1000


class ClashCardzScenario(Scenario):
    cards: Annotated[list[dict[str, Any]], Field(max_length=MAX_CARDS)] | None = None
    decks: list[Annotated[list[str], Field(max_length=MAX_DECK_CARDS)]]
    shuffle: bool = True


def run_clash_cardz(raw: JsonObject) -> JsonObject:
    scenario = parse(ClashCardzScenario, raw)
    cards = shipped_set().cards if scenario.cards is None else _read_cards(scenario.cards)
    _check_decks(scenario.decks, cards)
    key = scenario.key(len(scenario.decks))
    setup = Setup(0, tuple(cards.values()), tuple(map(tuple, scenario.decks)))
    deal = rules.deal(setup, key) if scenario.shuffle else unshuffled(setup)
    end = rules.play_out(rules.begin(setup, deal), key)
    return {
        "turns": [
            {"flipped": list(turn.flipped), "winners": list(turn.winners), "hp": list(turn.hp)}
            for turn in end.reveals
            if turn.flipped
        ],
        "hp": list(end.hp),
        "result": result_name(rules.result(end)),
    }


def unshuffled(setup: Setup) -> Deal:
    return Deal(tuple(DealtDeck(tuple(range(len(deck or ())))) for deck in setup.decks))


def _read_cards(tables: list[JsonObject]) -> dict[str, Card]:
    cards: dict[str, Card] = {}
    for i, table in enumerate(tables):
        faults: list[str] = []
        card = read_card(table, faults)
        if card.id in cards:
            faults.append(f"duplicate id {quote(card.id)}")
        if faults:
            raise InputError(f"cards[{i}]: {'; '.join(faults)}")
        cards[card.id] = card
    return cards


def _check_decks(decks: list[list[str]], cards: Mapping[str, Card]) -> None:
    if len(decks) not in rules.SEAT_COUNTS:
        raise InputError(f"decks: should have one for each of 2 or 4 seats, not {len(decks)}")
    for seat, deck in enumerate(decks):
        for i, card in enumerate(deck):
            if card not in cards:
                hint = suggestion(card, {fold(known): known for known in cards})
                raise InputError(f"decks[{seat}][{i}]: no card has the id {quote(card)}{hint}")
