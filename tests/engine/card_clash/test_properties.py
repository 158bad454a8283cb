from collections import Counter
from functools import reduce

from hypothesis import given, settings
from hypothesis import strategies as st

from cardclash_engine.card_clash import CARD_CLASH as GAME
from cardclash_engine.card_clash.cards import DECK
from cardclash_engine.card_clash.model import Pick, Setup
from cardclash_engine.card_clash.rules import legal_picks
from tests.engine.card_clash.positions import KEY, matches, with_secrets_shuffled

quick = settings(max_examples=50, derandomize=True, deadline=None, database=None)
shufflers = st.randoms(use_true_random=True)
EVERY_PICK = [Pick(slot, boost) for slot in range(-1, 5) for boost in (False, True)]


@quick
@given(matches())
def test_rebuilding_from_events_gives_the_same_state(match):
    deal, states = match
    events = states[-1].reveals
    for count, state in enumerate(states):
        assert reduce(GAME.evolve, events[:count], GAME.begin(Setup(state.mode), deal)) == state


@quick
@given(matches())
def test_no_card_or_point_is_made_or_lost(match):
    for state in match[1]:
        plays = [play for reveal in state.reveals for play in reveal.plays]
        held = [card for hand in state.hands for card in hand if card]
        assert Counter([*held, *state.deck, *(play.card for play in plays)]) == Counter(DECK)
        assert state.score == tuple(sum(play.points for play in plays[s::2]) for s in (0, 1))


@quick
@given(matches(), shufflers)
def test_a_view_never_depends_on_what_is_hidden_from_it(match, rng):
    for state in match[1]:
        for seat in (0, 1):
            other = with_secrets_shuffled(state, seat, rng)
            assert GAME.view(other, seat) == GAME.view(state, seat)


@quick
@given(matches(), shufflers)
def test_neither_a_refusal_nor_the_clocks_pick_depends_on_what_is_hidden(match, rng):
    def answers(state, seat):
        refusals = [GAME.check(state, seat, pick) for pick in EVERY_PICK]
        return refusals, GAME.clock_move(state, seat, None, KEY)

    for state in match[1][:-1]:
        for seat in (0, 1):
            assert answers(with_secrets_shuffled(state, seat, rng), seat) == answers(state, seat)


@quick
@given(matches())
def test_the_legal_picks_are_those_that_are_not_refused(match):
    for state in match[1][:-1]:
        for seat in (0, 1):
            accepted = [pick for pick in EVERY_PICK if GAME.check(state, seat, pick) is None]
            assert legal_picks(GAME.view(state, seat)) == accepted


@quick
@given(matches(), st.sampled_from(sorted(GAME.bots)), shufflers)
def test_a_bots_move_is_legal_and_the_same_whatever_the_player_holds(match, policy, rng):
    key = rng.randbytes(32)
    for state in match[1][:-1]:
        seat = rng.randrange(2)
        move = GAME.bot_move(policy, state, state.clash, seat, key)
        other = with_secrets_shuffled(state, seat, rng)
        assert GAME.check(state, seat, move) is None
        assert GAME.bot_move(policy, other, state.clash, seat, key) == move
