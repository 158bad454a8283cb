"""What holds for every card set."""

from collections import Counter

from hypothesis import given, settings

from cardclash_engine.clash_cardz import CLASH_CARDZ as GAME
from cardclash_engine.clash_cardz.model import Flip, What
from tests.engine.clash_cardz.games import keys, setups

quick = settings(max_examples=120, derandomize=True, deadline=None, database=None)

SIGNS = {What.HEALED: 1, What.REDUCED: 1, What.HIT: -1, What.BOOSTED: -1}


def states(setup, key):
    state = GAME.begin(setup, GAME.deal(setup, key))
    yield state
    # A lane draws two cards a turn and revives at most one.
    for _ in range(len(state.decks[0]) + len(state.decks[1])):
        state = GAME.evolve(state, GAME.resolve(state, [Flip()] * len(setup.decks), key))
        yield state
        if GAME.result(state):
            return


@quick
@given(setups(), keys)
def test_every_game_ends_by_knockout_or_an_empty_pile(setup, key):
    *_, end = states(setup, key)
    assert GAME.result(end) is not None
    assert min(end.hp) <= 0 or not all(end.draw_piles)


@quick
@given(setups(), keys)
def test_no_card_is_lost_or_duplicated(setup, key):
    dealt = GAME.deal(setup, key).seats
    lists = [
        d or setup.bot_decks[s.bot_deck].cards for d, s in zip(setup.decks, dealt, strict=True)
    ]
    for state in states(setup, key):
        for seat, listed in enumerate(lists):
            on_table = [card.copy.card for card in state.table if card.copy.seat == seat]
            held = [*state.draw_piles[seat], *state.discard_piles[seat], *on_table]
            assert Counter(held) == Counter(listed)


@quick
@given(setups(), keys)
def test_the_events_rebuild_the_state_with_no_key_and_no_card_definitions(setup, key):
    *_, end = states(setup, key)
    rebuilt = GAME.begin(setup._replace(cards=()), GAME.deal(setup, key))
    for reveal in end.reveals:
        rebuilt = GAME.evolve(rebuilt, reveal)
    assert rebuilt == end._replace(cards={})


@quick
@given(setups(), keys)
def test_a_turns_steps_add_up_to_its_change_in_hp(setup, key):
    start, *_, end = states(setup, key)
    hp = list(start.hp)
    for reveal in end.reveals:
        for step in reveal.steps:
            assert step.amount >= 0
            hp[step.seat % 2] += SIGNS.get(step.what, 0) * step.amount
        assert tuple(hp) == reveal.hp


@quick
@given(setups(), keys)
def test_a_view_does_not_depend_on_pile_order_or_on_other_seats_hidden_cards(setup, key):
    for state in states(setup, key):
        own, *others = state.draw_piles
        altered = state._replace(
            draw_piles=(own[::-1], *(("secret",) * len(pile) for pile in others)),
            decks=(state.decks[0], *(("secret",) * len(deck) for deck in state.decks[1:])),
            cards={**state.cards, "secret": setup.cards[0]._replace(id="secret")},
        )
        assert GAME.view(altered, 0) == GAME.view(state, 0)
