"""Short ways to write a position, and Hypothesis strategies for any position."""

from hypothesis import strategies as st

from cardclash_engine.card_clash import CARD_CLASH as GAME
from cardclash_engine.card_clash.cards import BY_CODE, DECK
from cardclash_engine.card_clash.model import Deal, Mode, Pick, Setup
from cardclash_engine.card_clash.rules import legal_picks

KEY = bytes(32)


def level(after=0, mode=Mode.REVEALED):
    """A match after this many tied clashes. The unshuffled deck deals both seats the same ranks."""
    state = GAME.begin(Setup(mode), Deal(DECK))
    for _ in range(after):
        slot = next(slot for slot, card in enumerate(state.hands[0]) if card)
        state = play(state, Pick(slot), Pick(slot))
    return state


def holding(state, *hands):
    """The same position with other hands, each written like "2C AS"."""
    return state._replace(hands=tuple(tuple(BY_CODE[c] for c in hand.split()) for hand in hands))


def play(state, *picks):
    assert [GAME.check(state, seat, pick) for seat, pick in enumerate(picks)] == [None, None]
    return GAME.evolve(state, GAME.resolve(state, picks, KEY))


def clash(card0, card1, state=None):
    """The state after these two cards meet. "7C+" is a 7 with a Boost."""
    cards = (card0, card1)
    state = holding(state or level(), *(f"{card.rstrip('+')} 3C 3D 3H" for card in cards))
    return play(state, *(Pick(0, card.endswith("+")) for card in cards))


@st.composite
def matches(draw, modes=tuple(Mode)):
    """A whole match of legal picks: its deal, and its state before each clash and at the end."""
    setup = Setup(draw(st.sampled_from(modes)))
    rng = draw(st.randoms(use_true_random=True))
    # Mirrored picks on the unshuffled deck tie, which is how sudden death is reached.
    ties = draw(st.sampled_from([0, 0, 0, 14, 15, 23, 25]))
    deal = Deal(DECK) if ties else GAME.deal(setup, rng.randbytes(32))
    states = [GAME.begin(setup, deal)]
    while GAME.result(state := states[-1]) is None:
        picks = [rng.choice(legal_picks(GAME.view(state, seat))) for seat in (0, 1)]
        states.append(play(state, picks[0], picks[state.clash > ties]))
    return deal, states


def with_secrets_shuffled(state, seat, rng):
    """The same position to this seat: every card that it may not see has changed places."""
    hidden = (0, 1) if state.mode is Mode.BLIND else (1 - seat,)
    pool = [*state.deck, *(card for s in hidden for card in state.hands[s] if card)]
    rng.shuffle(pool)
    hands = tuple(
        tuple(card and pool.pop() for card in hand) if s in hidden else hand
        for s, hand in enumerate(state.hands)
    )
    return state._replace(hands=hands, deck=tuple(pool))
