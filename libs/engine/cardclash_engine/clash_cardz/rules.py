"""The rules of Clash Cardz, version 1. docs/players/clash-cardz.md states them in words."""

from collections.abc import Sequence

from cardclash_engine.clash_cardz import turn
from cardclash_engine.clash_cardz.model import (
    Deal,
    DealtDeck,
    Flip,
    Reveal,
    Setup,
    State,
    View,
    What,
)
from cardclash_engine.game import MadeBy, Refusal, Result
from cardclash_engine.randomness import RandomStream

HP_PER_SEAT = 2000
SEAT_COUNTS = (2, 4)

_PILE_MOVES = frozenset({What.MILLED, What.REVIVED})


def deal(setup: Setup, key: bytes) -> Deal:
    seats = []
    for seat, deck in enumerate(setup.decks):
        bot_deck = None
        if deck is None:
            bot_deck = RandomStream(key, f"bot-deck/{seat}").below(len(setup.bot_decks))
        places = range(len(_deck_list(setup, seat, bot_deck)))
        seats.append(DealtDeck(RandomStream(key, f"deck/{seat}").shuffled(places), bot_deck))
    return Deal(tuple(seats))


def _deck_list(setup: Setup, seat: int, bot_deck: int | None) -> tuple[str, ...]:
    return (setup.decks[seat] or ()) if bot_deck is None else setup.bot_decks[bot_deck].cards


def begin(setup: Setup, dealt: Deal) -> State:
    piles = []
    for seat, (order, bot_deck) in enumerate(dealt.seats):
        listed = _deck_list(setup, seat, bot_deck)
        piles.append(tuple([listed[place] for place in order]))
    hp = HP_PER_SEAT * len(piles) // 2
    return State(
        setup.set_version,
        cards={card.id: card for card in setup.cards},
        decks=tuple(tuple(sorted(pile)) for pile in piles),
        draw_piles=tuple(piles),
        discard_piles=((),) * len(piles),
        table=(),
        hp=(hp, hp),
        reveals=(),
    )


def check(state: State, seat: int, move: Flip) -> Refusal | None:
    return None if result(state) is None else Refusal.MATCH_OVER


def clock_move(state: State, seat: int, highlight: Flip | None, key: bytes) -> tuple[Flip, MadeBy]:
    return Flip(), MadeBy.CLOCK


def resolve(state: State, moves: Sequence[Flip], key: bytes) -> Reveal:
    return turn.play(state, key)


def evolve(state: State, reveal: Reveal) -> State:
    draw, discard = list(state.draw_piles), list(state.discard_piles)
    staying = {active.copy for active in reveal.table}
    for active in state.table:
        if active.copy not in staying:
            discard[active.copy.seat] += (active.copy.card,)
    for what, seat, _, _, _, other in reveal.steps:
        if other and what in _PILE_MOVES:
            if what is What.MILLED:
                draw[seat] = draw[seat][1:]
                discard[seat] += (other.card,)
            else:
                place = discard[seat].index(other.card)
                discard[seat] = discard[seat][:place] + discard[seat][place + 1 :]
                draw[seat] += (other.card,)
    number = state.turn
    for seat, card in enumerate(reveal.flipped):
        draw[seat] = draw[seat][1:]
        if (card, seat, number) not in staying:
            discard[seat] += (card,)
    return State(
        state.set_version,
        state.cards,
        state.decks,
        tuple(draw),
        tuple(discard),
        reveal.table,
        reveal.hp,
        (*state.reveals, reveal),
    )


def result(state: State) -> Result | None:
    return state.reveals[-1].result if state.reveals else None


def totals(state: State) -> tuple[int, int]:
    return state.hp


def view(state: State, seat: int) -> View:
    known = set(state.decks[seat]).union(*map(face_up, state.reveals))
    return View(
        state.set_version,
        seat,
        tuple(state.cards[card] for card in sorted(known)),
        state.decks[seat],
        tuple(map(len, state.draw_piles)),
        state.discard_piles,
        state.table,
        state.hp,
        state.reveals,
    )


def face_up(reveal: Reveal) -> list[str]:
    """The cards that a turn took from the draw piles and showed to everybody."""
    milled = [step.other.card for step in reveal.steps if step.other and step.what is What.MILLED]
    return [*milled, *reveal.flipped]


def house_v1(view: View, stream: RandomStream) -> Flip:
    return Flip()


def play_out(state: State, key: bytes) -> State:
    """The end of the game, which needs nobody's moves."""
    while result(state) is None:
        state = evolve(state, turn.play(state, key))
    return state
