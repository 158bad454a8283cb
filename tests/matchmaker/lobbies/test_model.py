import random
from dataclasses import replace

import pytest

from cardclash_matchmaker.lobbies import codes, model
from cardclash_matchmaker.lobbies.messages import as_stored, from_message
from cardclash_matchmaker.lobbies.model import Lobby, Member, Played
from cardclash_proto.v1 import lobby_pb2
from cardclash_runtime.errors import ApiError
from tests.matchmaker.formats import FOR_FOUR, FOR_TWO


def lobby(members, format=FOR_FOUR, **more):
    """Each letter is a member, and the first is the host."""
    return Lobby("id", "CODE", "link", format, 9, tuple(Member(m, m) for m in members), **more)


def test_two_are_ready_when_full_and_four_when_they_have_teams_too():
    assert lobby("ab", FOR_TWO).is_ready
    assert lobby("abcd", teammate_id="c").is_ready
    assert not lobby("a", FOR_TWO).is_ready
    assert not lobby("ab", teammate_id="b").is_ready
    assert not lobby("abcd").is_ready
    assert not lobby("abcd", teammate_id="z").is_ready


def test_the_host_and_its_teammate_face_the_others():
    assert lobby("abcd", teammate_id="c").teams == (["a", "c"], ["b", "d"])
    assert lobby("ab", FOR_TWO).teams == (["a"], ["b"])


@pytest.mark.parametrize(
    ("before", "caller", "teammate", "reason"),
    [
        (lobby("abc"), "b", "c", "NOT_HOST"),
        (lobby("abc"), "a", "a", "NO_SUCH_PLAYER"),
        (lobby("abc"), "a", "z", "NO_SUCH_PLAYER"),
        (lobby("ab", FOR_TWO), "a", "b", "INVALID_FORMAT"),
        (lobby("abc", is_overdue=True), "a", "b", "LOBBY_EXPIRED"),
        (model.expire(lobby("abc")), "a", "b", "LOBBY_EXPIRED"),
        (model.close(lobby("abc", is_overdue=True)), "a", "b", "LOBBY_CLOSED"),
    ],
)
def test_only_the_host_of_an_open_lobby_for_four_picks_a_guest(before, caller, teammate, reason):
    assert model.set_teams(before, caller, teammate).reason == reason


def test_setting_the_same_teams_again_is_no_error_once_the_match_has_started():
    started = model.start(model.set_teams(lobby("abcd"), "a", "c"), "m")
    assert model.set_teams(started, "a", "c") == started


def test_a_guest_who_leaves_frees_its_place_and_the_host_frees_everyone():
    assert model.leave(lobby("abc"), "b").occupied_ids == ["a", "c"]
    closed = model.leave(lobby("abc"), "a")
    assert (closed.is_open, closed.occupied_ids, closed.member_ids) == (False, [], ["a", "b", "c"])


def test_leaving_changes_nothing_for_a_stranger_or_a_lobby_that_is_over():
    started, expired = model.start(lobby("abcd"), "m"), model.expire(lobby("ab"))
    assert model.leave(started, "z") == started
    assert model.leave(expired, "a") == expired


def test_nobody_leaves_a_lobby_that_has_started():
    assert model.leave(model.start(lobby("abcd"), "m"), "b").reason == "ALREADY_MATCHED"


def test_only_a_rematch_keeps_the_place_of_a_teammate_who_leaves():
    assert model.leave(lobby("abc", teammate_id="b"), "b").teammate_id == ""
    assert model.leave(lobby("abc", teammate_id="b"), "c").teammate_id == "b"
    assert model.leave(lobby("abc", teammate_id="b", rematch_of="m"), "b").teammate_id == "b"


def test_declining_closes_only_a_rematch():
    assert model.decline(lobby("a"), "b").is_open
    assert not model.decline(lobby("a", rematch_of="m"), "b").is_open


def test_a_lobby_closed_after_its_start_names_no_match():
    assert model.close(model.start(lobby("abcd"), "m"), "OTHER_CANNOT_PAY").match_id == ""


def test_a_guest_confirms_the_fee_even_if_it_is_nothing():
    free = lobby("a", replace(FOR_TWO, fee=0))
    assert model.guest_refusal(free, "b", 0) is None
    assert model.guest_refusal(free, "b", None).reason == "INVALID_FEE"
    assert model.guest_refusal(free, "b", 100).reason == "FEE_CHANGED"
    assert model.guest_refusal(free, "a", 0).reason == "OWN_LOBBY"


def test_a_full_lobby_is_closed_to_all_but_its_members():
    assert model.full_refusal(lobby("abcd"), "z").reason == "LOBBY_CLOSED"
    assert model.full_refusal(lobby("abcd"), "d") is None
    assert model.full_refusal(lobby("abc"), "z") is None


def test_an_invitation_lasts_until_its_player_enters_or_the_lobby_is_no_longer_open():
    assert model.can_be_invited(lobby("a"), "b")
    assert not model.can_be_invited(lobby("ab"), "b")
    assert not model.can_be_invited(model.close(lobby("a")), "b")


def test_a_rematch_is_for_the_people_who_played_within_the_hour():
    played, hour_ms = Played("ab", has_bot=False, ended_at_ms=0), 3_600_000
    assert model.rematch_refusal(played, "a", hour_ms) is None
    assert model.rematch_refusal(played, "a", hour_ms + 1).reason == "NO_REMATCH"
    assert model.rematch_refusal(replace(played, has_bot=True), "a", 0).reason == "NO_REMATCH"
    assert model.rematch_refusal(played, "z", hour_ms + 1).reason == "NO_SUCH_MATCH"


def test_a_rematch_keeps_the_teams():
    assert [model.teammate_in("abcd", player) for player in "abcd"] == list("cdab")
    assert model.teammate_in("ab", "a") == ""


def test_erasing_a_player_leaves_the_others_names():
    assert model.without_name(lobby("ab"), "b").members == (Member("a", "a"), Member("b", ""))


def test_whatever_its_members_do_a_ready_lobby_has_two_equal_teams_and_is_stored_whole():
    ready = 0
    for seed in range(100):
        draw, now = random.Random(seed), lobby("a")
        for guest in draw.choices("bcdef", k=20):
            steps = [model.leave(now, guest), model.set_teams(now, "a", guest)]
            if model.can_be_invited(now, guest):
                steps += [model.invite(now, guest), model.decline(now, guest)]
            if guest not in now.member_ids and not model.full_refusal(now, guest):
                steps += [model.enter(now, Member(guest, guest))] * 4
            after = draw.choice(steps)
            now = now if isinstance(after, ApiError) else after
            assert from_message(lobby_pb2.Lobby.FromString(as_stored(now)), None, False) == now, (
                seed
            )
            if now.is_ready:
                ready += 1
                assert list(map(len, now.teams)) == [2, 2], seed
    assert ready


@pytest.mark.parametrize("typed", ["abc-def", " ABC DEF ", "https://example.com/join/abcdef/?x=1"])
def test_a_code_is_read_however_it_is_typed_or_pasted(typed):
    assert codes.read_code(typed) == "ABCDEF"
