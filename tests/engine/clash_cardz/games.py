"""Cards and games for the tests."""

from random import Random

from hypothesis import strategies as st

from cardclash_engine.clash_cardz import rules
from cardclash_engine.clash_cardz.cards import TRAITS, Blocks, Card, Effect, Element, Kind
from cardclash_engine.clash_cardz.model import Deck, Setup
from cardclash_lab.clash_cardz.scenario import unshuffled

KEY = bytes(32)


def card(element, kind=None, /, *, name=None, damage=100, heal=0, **fields):
    name = name or (f"{element} {kind}" if kind else element)
    effect = Effect(Kind(kind), **fields) if kind else None
    return Card(name, name, Element(element), damage, heal, effect=effect)


GREEN, BLUE, RED = card("green"), card("blue"), card("red")


def stacked(*decks):
    """A game about to start, with each seat's cards top first."""
    cards = {card for deck in decks for card in deck}
    setup = Setup(1, tuple(cards), tuple(tuple(card.id for card in deck) for deck in decks))
    return rules.begin(setup, unshuffled(setup))


def played(*decks, key=KEY):
    return rules.play_out(stacked(*decks), key)


_FIELDS = {
    "percent": st.integers(0, 100),
    "amount": st.integers(0, 200),
    "turns": st.integers(1, 4),
    "factor": st.integers(1, 4),
    "element": st.sampled_from(Element),
    "blocks": st.sampled_from(Blocks),
}
_GROUPS = ("Ember", "Tide")
_CONDITIONS = st.sampled_from([None, None, None, "Card 0", *_GROUPS])


@st.composite
def _effects(draw):
    kind = draw(st.sampled_from([*Kind, None]))
    if kind is None:
        return None
    fields = {field: draw(_FIELDS[field]) for field in TRAITS[kind].fields}
    return Effect(kind, condition=draw(_CONDITIONS), **fields)


@st.composite
def setups(draw):
    """A random card set, and decks for 1v1 or 2v2 in which any seat but the first may be a bot."""
    cards = tuple(
        Card(
            f"c{i}",
            f"Card {i}",
            draw(st.sampled_from(Element)),
            draw(st.integers(0, 250)),
            draw(st.integers(0, 90)),
            draw(st.sampled_from([(), _GROUPS[:1], _GROUPS])),
            draw(_effects()),
        )
        for i in range(draw(st.integers(3, 10)))
    )
    random = Random(draw(st.integers()))

    def deck():
        return tuple(random.choice(cards).id for _ in range(random.choice([1, 5, 30, 30, 30])))

    others = [random.choice([None, deck()]) for _ in range(draw(st.sampled_from([1, 3])))]
    return Setup(7, cards, (deck(), *others), (Deck("one", deck()), Deck("two", deck())))


keys = st.binary(min_size=32, max_size=32)
