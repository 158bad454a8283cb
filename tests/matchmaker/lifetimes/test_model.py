from dataclasses import replace

import pytest

from cardclash_matchmaker.activities.model import Activity
from cardclash_matchmaker.lifetimes.model import (
    Block,
    Departure,
    Gathering,
    TicketFate,
    Unfriending,
    gathering_after,
    ticket_after,
)
from cardclash_matchmaker.lobbies.model import Lobby, Member, start
from cardclash_runtime.errors import reason_number
from tests.matchmaker.formats import FOR_FOUR


def gathering(members, pending="", answered="", **fields):
    """The first member is the host."""
    seated = tuple(Member(id, id) for id in members)
    lobby = Lobby("l", "CODE", "link", FOR_FOUR, 0, seated, **fields)
    return Gathering(lobby, frozenset(pending), frozenset(pending + answered))


def left(cause, before):
    """Who is still seated, and who is still invited."""
    after = gathering_after(cause, before)
    return "".join(after.lobby.occupied_ids), "".join(sorted(after.pending))


@pytest.mark.parametrize(
    ("gone", "expected"),
    [("a", ("", "")), ("b", ("ac", "de")), ("d", ("abc", "e")), ("x", ("abc", "de"))],
)
def test_a_departure_takes_its_lobby_its_seat_or_its_invitation(gone, expected):
    assert left(Departure(gone), gathering("abc", pending="de")) == expected


@pytest.mark.parametrize("block", [Block("a", "b"), Block("b", "a")])
def test_a_block_with_the_host_takes_the_others_seat_or_invitation(block):
    assert left(block, gathering("abc", pending="d")) == ("ac", "d")
    assert left(block, gathering("ac", pending="bd")) == ("ac", "d")


@pytest.mark.parametrize(
    ("pair", "invited"), [("ad", "e"), ("da", "e"), ("ab", "de"), ("bd", "de")]
)
def test_unfriending_takes_only_an_invitation_between_the_two(pair, invited):
    assert left(Unfriending(*pair), gathering("abc", pending="de")) == ("abc", invited)
    assert left(Unfriending(*pair), gathering("ab", pending="de", rematch_of="m")) == ("ab", "de")


def test_of_two_guests_the_one_who_blocks_leaves():
    assert left(Block("c", "b"), gathering("abc")) == ("ab", "")


def test_a_guest_keeps_its_seat_when_it_blocks_somebody_who_has_none():
    assert left(Block("b", "d"), gathering("ab", pending="d")) == ("ab", "d")


def test_a_teammate_who_is_gone_is_no_longer_the_teammate():
    after = gathering_after(Departure("b"), gathering("abcd", teammate_id="b"))
    assert after.lobby.teammate_id == ""


@pytest.mark.parametrize("cause", [*map(Departure, "abcd"), Block("c", "d"), Block("b", "a")])
def test_a_rematch_needs_everyone_who_was_asked(cause):
    after = gathering_after(cause, gathering("ab", pending="c", answered="bd", rematch_of="m"))
    assert (after.lobby.is_open, after.lobby.reason) == (False, reason_number("NO_REMATCH"))


@pytest.mark.parametrize("cause", [Departure("x"), Block("a", "x"), Block("x", "b")])
def test_a_rematch_needs_nobody_else(cause):
    before = gathering("ab", pending="cd", rematch_of="m")
    assert gathering_after(cause, before) == before


@pytest.mark.parametrize("cause", [Departure("a"), Block("a", "b")])
def test_a_lobby_that_has_started_goes_on(cause):
    started = Gathering(start(gathering("abcd").lobby, "m"))
    assert gathering_after(cause, started) == started


def test_a_ticket_goes_with_its_player_but_a_paired_one_waits_for_its_pot():
    queued = Activity("a", ticket_id="t")
    paired = replace(queued, match_id="m")
    assert ticket_after(Departure("a"), queued) is TicketFate.CANCELLED
    assert ticket_after(Departure("a"), paired) is TicketFate.CANCELLED_IF_POT_IS_REFUSED
    assert ticket_after(Block("a", "b"), queued) is TicketFate.STAYS
