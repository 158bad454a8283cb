from itertools import product

import pytest

from cardclash_matchmaker.social import model
from cardclash_matchmaker.social.model import Relationship, Stance
from cardclash_proto.v1 import friends_pb2 as api

STRANGERS = Relationship()
FRIENDS = Relationship(Stance.ASKED, Stance.ASKED)
EVERY_RELATIONSHIP = [Relationship(*stances) for stances in product(Stance, Stance)]


def test_two_are_friends_when_each_has_asked():
    asked = model.befriend(STRANGERS, others=0, limit=1)
    assert asked.shown == api.RELATION_REQUEST_SENT
    assert asked.reversed.shown == api.RELATION_REQUEST_RECEIVED
    accepted = model.befriend(asked.reversed, others=0, limit=1)
    assert accepted.shown == accepted.reversed.shown == api.RELATION_FRIEND


@pytest.mark.parametrize("before", EVERY_RELATIONSHIP)
def test_a_block_works_both_ways_and_shows_only_to_its_maker(before):
    blocked = model.block(before, others=0, limit=1)
    assert blocked.shown == api.RELATION_BLOCKED
    assert blocked.reversed.shown == model.unfriend(before).reversed.shown
    for side in (blocked, blocked.reversed):
        assert model.befriend(side, others=0, limit=1).reason == "BLOCKED"
        assert model.invitation_refusal(side).reason == "BLOCKED"


@pytest.mark.parametrize("before", EVERY_RELATIONSHIP)
def test_removing_ends_both_requests_and_lifts_no_block(before):
    after = model.unfriend(before)
    for was, now in ((before.mine, after.mine), (before.theirs, after.theirs)):
        assert now is (Stance.BLOCKED if was is Stance.BLOCKED else Stance.NONE)


def test_only_a_friend_can_be_invited():
    assert [r for r in EVERY_RELATIONSHIP if model.invitation_refusal(r) is None] == [FRIENDS]


@pytest.mark.parametrize("change", [model.befriend, model.block])
def test_requests_and_blocks_share_a_limit(change):
    assert isinstance(change(STRANGERS, others=2, limit=3), Relationship)
    assert change(STRANGERS, others=3, limit=3).reason == "LIMIT_REACHED"


def test_xp_counts_between_opponents_and_not_between_teammates():
    earned = model.xp_between_opponents({"d": 1, "a": 10, "b": 100, "c": 1000})
    assert earned == {("a", "d"): 11, ("c", "d"): 1001, ("a", "b"): 110, ("b", "c"): 1100}
    assert model.xp_between_opponents({"a": 0, "b": 0}) == {}


def test_friends_earn_xp_in_paid_matches_until_any_pair_is_at_its_cap():
    assert model.earns_xp(100, [], xp_per_day=400)
    assert model.earns_xp(100, [399, 399], xp_per_day=400)
    assert not model.earns_xp(100, [0, 400], xp_per_day=400)
    assert not model.earns_xp(0, [], xp_per_day=400)
    assert not model.earns_xp(100, [], xp_per_day=0)
