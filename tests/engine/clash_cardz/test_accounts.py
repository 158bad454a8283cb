"""What a turn's steps tell a client or an auditor."""

import pytest

from cardclash_engine.clash_cardz import CLASH_CARDZ as GAME
from cardclash_engine.clash_cardz import effects, rules
from cardclash_engine.clash_cardz.cards import Blocks, Element, Kind
from cardclash_engine.clash_cardz.model import Active, Copy, Deck, Flip, Setup
from cardclash_engine.clash_cardz.text import rules_text
from cardclash_engine.game import MadeBy, Refusal, Result
from cardclash_engine.randomness import RandomStream
from tests.engine.clash_cardz.games import BLUE, GREEN, KEY, RED, card, played, stacked


def story(state, turn):
    """Each step as (what, to which seat, by which card, how much)."""
    return [(s.what, s.seat, s.cause.card, s.amount) for s in state.reveals[turn - 1].steps]


def key_with(label, heads):
    keys = (bytes([n]) * 32 for n in range(256))
    return next(key for key in keys if RandomStream(key, label).heads() == heads)


@pytest.mark.parametrize("kind", Kind)
def test_each_effect_is_found_under_its_name(kind):
    assert callable(getattr(effects, kind))


def test_stacked_boosts_are_each_credited_their_share_of_one_rounding():
    one = card("green", "damage_boosting_1", name="one", damage=0, percent=50)
    two = card("green", "damage_boosting_1", name="two", damage=0, percent=50)
    end = played([one, two, card("green", damage=11)], [BLUE] * 3)
    assert story(end, 3) == [
        ("hit", 1, "green", 11),
        ("boosted", 1, "one", 5),
        ("boosted", 1, "two", 6),
    ]


def test_a_stopped_effect_and_a_blocked_hit_name_the_stun():
    stun = card("green", "stun", name="stun", turns=1, blocks=Blocks.BOTH)
    ghost = card("red", "haunt", name="ghost", heal=5, turns=2)
    end = played([stun, GREEN], [BLUE, ghost])
    assert story(end, 2) == [
        ("effect_stopped", 1, "stun", 0),
        ("attack_blocked", 1, "stun", 0),
        ("heal_blocked", 1, "stun", 0),
    ]
    assert {step.other for step in end.reveals[1].steps} == {Copy("ghost", 1, 2)}


def test_an_unmet_condition_is_told():
    lonely = card("green", "priority", name="lonely", condition="Shorty")
    assert story(played([lonely], [BLUE]), 1)[0] == ("condition_unmet", 0, "lonely", 0)


def test_multi_attack_2_names_each_ally_that_hits():
    leader = card("green", "multi_attack_2", name="leader", turns=1)
    end = played([leader, RED, BLUE], [BLUE, RED, GREEN])
    hits = [step for step in end.reveals[2].steps if step.effect is Kind.MULTI_ATTACK_2]
    assert [step.other for step in hits] == [Copy("red", 0, 2), Copy("blue", 0, 3)]


def test_the_table_shows_what_runs_and_what_only_tied():
    ghost = card("green", "haunt", name="ghost", turns=3)
    assert played([ghost, RED], [BLUE, RED]).table == (
        Active(Copy("ghost", 0, 1), running=True, turns_left=3, carried=0),
        Active(Copy("red", 0, 2), running=False, turns_left=0, carried=0),
        Active(Copy("red", 1, 2), running=False, turns_left=0, carried=0),
    )


def test_a_roulette_that_takes_the_last_card_ends_the_game_with_no_flip():
    wheel = card("green", "roulette", name="wheel")
    end = played([wheel, GREEN], [BLUE, RED], key=key_with("roulette/2/1", heads=True))
    assert story(end, 2) == [("heads", 1, "wheel", 0), ("milled", 1, "wheel", 0)]
    assert (end.reveals[1].flipped, end.reveals[1].result) == ((), Result.SIDE0)
    assert RED in GAME.view(end, 0).cards


def test_a_view_defines_only_own_cards_and_those_that_have_been_face_up():
    start = stacked([GREEN, GREEN], [BLUE, RED])
    assert GAME.view(start, 0).cards == (GREEN,)
    after = GAME.evolve(start, GAME.resolve(start, [Flip(), Flip()], KEY))
    assert GAME.view(after, 0).cards == (BLUE, GREEN)


def test_a_bots_deck_is_drawn_by_its_own_stream_whatever_the_player_brings():
    decks = tuple(Deck(c.id, (c.id,)) for c in (GREEN, BLUE, RED))
    for key in (bytes([n]) * 32 for n in range(12)):
        drawn = decks[RandomStream(key, "bot-deck/1").below(3)]
        for own in ("green", "blue"):
            setup = Setup(1, (GREEN, BLUE, RED), ((own,), None), decks)
            assert rules.begin(setup, rules.deal(setup, key)).draw_piles[1] == drawn.cards


def test_the_clock_flips_and_nobody_flips_after_the_end():
    start = stacked([GREEN], [BLUE])
    assert GAME.clock_move(start, 0, None, KEY) == (Flip(), MadeBy.CLOCK)
    assert GAME.check(start, 0, Flip()) is None
    assert GAME.check(rules.play_out(start, KEY), 0, Flip()) is Refusal.MATCH_OVER


@pytest.mark.parametrize(
    ("made", "text"),
    [
        (GREEN, ""),
        (
            card("red", "haunt", damage=90, turns=3, condition="C.N.S"),
            "Haunt (with C.N.S): hits for 22 on the next 3 attacking turns.",
        ),
        (
            card("red", "stun", turns=1, blocks=Blocks.BOTH),
            "Stun: your foe cannot attack or heal on the next attacking turn.",
        ),
        (
            card("red", "damage_nerfing", percent=40, element=Element.BLUE),
            "Damage Nerfing: your foe's next hit by a Blue card loses 40%.",
        ),
    ],
)
def test_rules_text_follows_from_the_data(made, text):
    assert rules_text(made) == text
