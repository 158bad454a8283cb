import random

import pytest

from cardclash_engine.table.events import Kind
from cardclash_match.records import model
from cardclash_match.records.model import PastMatch, RebuildCursor, Standing
from cardclash_proto.v1.history_pb2 import GetLeaderboardRequest, ListMatchesRequest
from cardclash_runtime.errors import ApiError
from cardclash_runtime.ids import LAST_ID
from cardclash_runtime.paging import Page
from tests.match.plays import summary
from tests.support.matches import STORIES, an_id, played


def rows_of(play):
    return model.history_rows(summary(play))


@pytest.mark.parametrize("mode", ["revealed", "2v2"])
@pytest.mark.parametrize("story", STORIES)
def test_each_person_gets_one_row_with_what_the_ending_awarded(story, mode):
    play = played(story, mode=mode)
    ended_at_ms = play.start.started_at_ms + play.log[-1][0]
    assert rows_of(play) == [
        (who.player_id, ended_at_ms, play.id, seat.xp, seat.outcome.value)
        for who, seat in zip(play.start.occupants, play.table.ending.seats, strict=True)
    ]


def test_a_bot_has_no_history():
    play = played(bots=[0])
    assert [row.player_id for row in rows_of(play)] == [play.start.occupants[1].player_id]


def test_practice_is_in_history_but_not_on_the_record():
    [row] = rows_of(played(bots=[1], kind=Kind.PRACTICE))
    assert (row.xp, row.counts_as) == (0, "void")


def test_leaving_is_a_loss_that_earns_nothing():
    leaver, stayer = rows_of(played("leaves"))
    assert (leaver.xp, leaver.counts_as, stayer.counts_as) == (0, "loss", "win")


def test_a_page_of_history_shows_the_readers_own_seat_and_where_to_go_on():
    plays = [played(people=people) for people in (["ann", "bob"], ["bob", "ann"], ["ann", "cy"])]
    ids = [an_id(random.Random(n)) for n in range(3)]
    found = [PastMatch(30 - n, ids[n], summary(play)) for n, play in enumerate(plays)]

    page = model.history_page(Page(ListMatchesRequest(page_size=2)), found, "ann")

    assert [match.seat for match in page.matches] == [0, 1]
    following = Page(ListMatchesRequest(page_token=page.next_page_token))
    assert model.start_of(following) == model.PageStart(29, ids[1])


@pytest.mark.parametrize("seed", range(20))
def test_the_leaderboards_pages_show_everyone_once_however_many_are_tied(seed):
    rng = random.Random(seed)
    standings = [Standing(an_id(rng), rng.randint(1, 4)) for _ in range(rng.randrange(30))]
    standings.sort(key=lambda s: (s.xp, s.player_id), reverse=True)
    shown, token = [], ""
    while True:
        page = Page(GetLeaderboardRequest(page_size=rng.randint(1, 7), page_token=token))
        start = model.start_of(page)
        below = [s for s in standings if (s.xp, s.player_id) < (start.number, start.id)]
        answer = model.leaderboard_page(page, below[: page.limit])
        shown += [Standing(leader.player.id, leader.xp) for leader in answer.leaders]
        if not (token := answer.next_page_token):
            break
    assert shown == standings


def test_a_rebuild_begins_with_the_matches_and_its_cursor_survives_the_trip():
    assert model.read_rebuild_cursor("") == RebuildCursor("matches")
    cursor = RebuildCursor("players", LAST_ID)
    assert model.read_rebuild_cursor(str(cursor)) == cursor


@pytest.mark.parametrize("token", ["players", "players:7", f"pots:{LAST_ID}", ":", "matches::"])
def test_a_made_up_rebuild_cursor_is_refused(token):
    with pytest.raises(ApiError, match="page_token"):
        model.read_rebuild_cursor(token)
