from itertools import permutations
from random import Random

import pytest

from cardclash_matchmaker.activities.model import Entrant
from cardclash_matchmaker.catalog import Catalog
from cardclash_matchmaker.lifecycle.pairer import Pairer
from cardclash_matchmaker.settings import MatchmakerSettings
from tests.matchmaker.formats import FOR_FOUR, FOR_TWO

A, B, C, D = (Entrant(name, name) for name in "abcd")


@pytest.fixture(scope="module")
def pairer():
    return Pairer(Catalog(MatchmakerSettings()), life_s=30, random=Random(1))


def seating(pairing):
    return tuple(player.id or player.bot for player in pairing.players)


def test_the_house_plays_its_strong_bot_from_either_seat(pairer):
    seen = {seating(pairer.quick_match(FOR_TWO, [A], 0)) for _ in range(30)}
    assert seen == set(permutations(["a", FOR_TWO.rules.strong_bot]))


def test_friends_sit_in_every_way_that_keeps_their_teams(pairer):
    seen = {seating(pairer.between_friends(FOR_FOUR, [[A, B], [C, D]], True, 0)) for _ in range(80)}
    assert seen == {s for s in permutations("abcd") if s.index("a") % 2 == s.index("b") % 2}
