"""A notice that an outage has held up, or that an outbox sends again, says nothing untrue."""

from contextlib import asynccontextmanager

from cardclash_gateway.play.notices import LATE_MS
from cardclash_proto.bus.v1.events_pb2 import Notices
from cardclash_proto.v1.lobby_pb2 import INVITATION_STATE_PENDING
from cardclash_proto.v1.play_pb2 import CHANGE_FRIENDS
from cardclash_runtime.bus import subjects
from cardclash_runtime.ids import now_ms
from tests.support.players import deal, eventually, form
from tests.support.services import bus_of


@asynccontextmanager
async def sent_again_later(stack):
    """Gives a function that repeats the block's notices, as the matchmaker's outbox would."""
    heard = []

    async def repeat():
        async def are_late():
            return all(now_ms() - n.at_ms > LATE_MS for batch in heard for n in batch.notices)

        await eventually(are_late)
        body = Notices(notices=[n for batch in heard for n in batch.notices]).SerializeToString()
        row = "INSERT INTO matchmaker.outbox VALUES (gen_random_uuid(), %s, %s, 'yesterday')"
        stack.admin_sql(row, subjects.MATCHMAKER_NOTICES, body)

    async with bus_of(stack, "gateway") as bus:
        await bus.subscribe(subjects.MATCHMAKER_NOTICES, Notices, heard.append)
        await bus.client.flush(60)
        yield repeat


async def leave(*players):
    await deal(*players)
    await players[0].Leave(match_id=players[0].match_id)
    for player in players:
        await player.feed.settlement()


async def test_a_wait_that_ended_in_a_match_is_not_told_again_and_a_present_one_is(
    crowd, stack, fee
):
    ana, bo = await crowd.guests(2)
    async with sent_again_later(stack) as repeat:
        await ana.AddFriend(player_id=bo.id)
        await bo.AddFriend(player_id=ana.id)
        await ana.JoinQueue(format=form(fee))
        await bo.JoinQueue(format=form(fee))
        await leave(ana, bo)
        lobby = (await bo.CreateLobby(format=form(fee))).lobby
        await bo.Invite(lobby_id=lobby.id, player_id=ana.id)
        await ana.JoinLobby(code=lobby.code, fee=fee)
        await leave(bo, ana)
        present = (await ana.JoinQueue(format=form(fee))).ticket
        await ana.feed.next("ticket", lambda ticket: ticket.id == present.id)
        feed = await ana.watch()

        await repeat()

    await feed.next("ticket")
    await feed.next("changed", lambda change: change == CHANGE_FRIENDS)
    assert {ticket.id for ticket in feed.all("ticket")} == {present.id}
    assert feed.all("lobby") == []
    assert INVITATION_STATE_PENDING not in [one.state for one in feed.all("invitation")]
