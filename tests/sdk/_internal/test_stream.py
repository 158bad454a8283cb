"""Updates that are late, repeated or lost, and streams that break."""

import asyncio
import time

import grpc
import pytest
from grpc import StatusCode as Code

import cardclash
from cardclash import Client, EndReason, LimitError, Mode, Retry, TicketState
from cardclash_proto.v1 import account_pb2, errors_pb2, history_pb2, queue_pb2, wallet_pb2
from cardclash_proto.v1.play_pb2 import Answer, Snapshot
from tests.sdk.scripted import Dealer, Refusal, ScriptedGateway

pytestmark = pytest.mark.timeout(30)

NO_POLLING = Retry(poll_s=3600, attempt_s=3600)


@pytest.fixture
async def gateway():
    async with ScriptedGateway() as gateway:
        yield gateway


@pytest.fixture
async def client(gateway):
    async with Client(gateway.address, access_token="token", retry=NO_POLLING) as client:
        yield client


def ticket(state=TicketState.QUEUED, revision=1, **fields):
    return queue_pb2.Ticket(id="ticket", state=state, revision=revision, **fields)


def joined(*state, **fields):
    return queue_pb2.JoinQueueResponse(ticket=ticket(*state, **fields))


async def seated(gateway, client, dealer):
    gateway.snapshot = Snapshot(match=dealer.match())
    await client.connect()
    return client.match, await gateway.streams.get()


async def delivered(client, stream, **update):
    async with client.updates() as updates:
        stream.send(**update)
        await anext(updates)


async def test_each_client_has_its_own_connection(gateway, client):
    async with Client(gateway.address, access_token="token") as other:
        await asyncio.gather(client.connect(), other.connect())
        assert (await gateway.streams.get()).peer != (await gateway.streams.get()).peer


async def test_a_match_may_come_before_the_join_returns_and_its_ticket_after(gateway, client):
    async def match_first():
        stream = await gateway.streams.get()
        await delivered(client, stream, match=Dealer().match())
        await delivered(client, stream, ticket=ticket())
        return joined()

    gateway.will("JoinQueue", match_first)
    queued = await client.join_queue(Mode.REVEALED, fee=100)
    match = await queued.match()
    assert match.id == "match-1"
    assert match is client.match is await queued.match()
    assert queued.state is TicketState.MATCHED


async def test_a_ticket_dropped_before_the_join_returns_stays_dropped(gateway, client):
    dropped = ticket(TicketState.DROPPED, 2, reason=errors_pb2.ERROR_REASON_INSUFFICIENT_FUNDS)

    async def drop_first():
        await delivered(client, await gateway.streams.get(), ticket=dropped)
        return joined()

    gateway.will("JoinQueue", drop_first)
    with pytest.raises(cardclash.RefusedError, match="INSUFFICIENT_FUNDS"):
        await client.quick_match(Mode.REVEALED, fee=100)


async def test_an_old_match_sent_again_is_not_taken_for_the_new_one(gateway, client):
    old = Dealer("old").deal()
    _, stream = await seated(gateway, client, old)
    live = old.match()
    await delivered(client, stream, match_state=old.concede().state())
    gateway.will("JoinQueue", joined())
    queued = await client.join_queue(Mode.REVEALED, fee=100)
    for match in (live, old.match(), Dealer("new").match()):
        stream.send(match=match)
    assert (await queued.match()).id == "new"


async def test_a_match_sent_again_repeats_no_clash_and_no_turn(gateway, client):
    dealer = Dealer().deal().clash()
    match, stream = await seated(gateway, client, dealer)
    turns = match.turns()
    assert (await anext(turns)).number == 2
    await delivered(client, stream, match=dealer.match())
    asyncio.get_running_loop().call_soon(lambda: stream.send(match_state=dealer.clash().state(1)))
    assert (await anext(turns)).number == 3
    assert [clash.number for clash in match.clashes] == [1, 2]


async def test_an_unanswered_command_is_sent_again_on_a_new_connection(gateway, client):
    match, first = await seated(gateway, client, Dealer().deal())
    locking = asyncio.create_task(match.lock_in(1, 2, boost=True))
    sent = await first.commands.get()
    first.end()
    second = await gateway.streams.get()
    again = await second.commands.get()
    assert again.lock_in == sent.lock_in
    assert second.peer != first.peer
    second.send(answers=[Answer(id=again.id)])
    await locking


async def test_a_stream_that_stays_open_but_answers_nothing_is_replaced(gateway):
    gateway.will("GetServerConfig", account_pb2.GetServerConfigResponse(heartbeat_ms=3_600_000))
    retry = Retry(poll_s=3600, attempt_s=2)
    async with Client(gateway.address, access_token="token", retry=retry) as client:
        match, _ = await seated(gateway, client, Dealer().deal())
        locking = asyncio.create_task(match.lock_in(1, 2))
        second = await gateway.streams.get()
        again = await second.commands.get()
        second.send(answers=[Answer(id=again.id)])
        await locking
    assert again.lock_in.slot == 2


async def test_a_silent_stream_is_replaced_by_one_on_the_next_gateway(gateway):
    gateway.will("GetServerConfig", account_pb2.GetServerConfigResponse(heartbeat_ms=10))
    async with (
        ScriptedGateway() as spare,
        Client([gateway.address, spare.address], access_token="token") as client,
    ):
        began = time.monotonic()
        await client.connect()
        await spare.streams.get()
        assert time.monotonic() - began >= 3


@pytest.mark.parametrize("gap", ["message", "clash"])
async def test_a_gap_in_the_stream_is_mended_by_a_new_snapshot(gateway, client, gap):
    dealer = Dealer().deal()
    match, stream = await seated(gateway, client, dealer)
    gateway.snapshot = Snapshot(match=dealer.clash().clash().match())
    if gap == "message":
        stream.number += 1
        stream.send()
    else:
        stream.send(match_state=dealer.state(turns_known=1))
    assert await match.wait_for(lambda: len(match.clashes) == 2)


async def test_a_ticket_a_match_and_a_settlement_missed_while_away_are_fetched(gateway, client):
    gateway.will("JoinQueue", joined(), joined(TicketState.MATCHED, 2, match_id="match-1"))
    ended = Dealer().deal().clash().concede().match()
    gateway.will("GetMatch", history_pb2.GetMatchResponse(match=ended))
    settled = wallet_pb2.Settlement(match_id="match-1", coins=200)
    gateway.will("GetSettlement", wallet_pb2.GetSettlementResponse(settlement=settled))
    queued = await client.join_queue(Mode.REVEALED, fee=100)
    (await gateway.streams.get()).end()
    match = await queued.match()
    assert (await match.result()).reason is EndReason.LEFT
    assert await match.settlement() == settled
    first, repeat = gateway.calls["JoinQueue"]
    assert first == repeat


async def test_an_ending_lost_on_a_healthy_stream_is_found_by_polling(gateway):
    dealer = Dealer().deal()
    async with Client(gateway.address, access_token="t", retry=Retry(poll_s=0.05)) as client:
        match, _ = await seated(gateway, client, dealer)
        ended = history_pb2.GetMatchResponse(match=dealer.concede().match())
        gateway.will("GetMatch", Refusal(Code.FAILED_PRECONDITION, "MATCH_LIVE"), ended)
        assert (await match.result()).reason is EndReason.LEFT_EARLY


async def test_a_turn_waits_out_the_pause_by_the_servers_clock(gateway, client):
    dealer = Dealer(pause_ms=3_600_000).deal()
    match, stream = await seated(gateway, client, dealer)
    state = dealer.clash().state()
    began = time.monotonic()
    await delivered(client, stream, match_state=state, server_time_ms=state.opens_at_ms - 300)
    assert (await anext(match.turns())).number == 2
    assert time.monotonic() - began >= 0.29


async def test_a_late_move_is_false_and_a_wrong_one_raises(gateway, client):
    match, stream = await seated(gateway, client, Dealer().deal())
    turn = await anext(match.turns())

    async def answered(reason):
        moving = asyncio.create_task(turn.lock_in(0))
        error = errors_pb2.Error(reason=f"ERROR_REASON_{reason}")
        stream.send(answers=[Answer(id=(await stream.commands.get()).id, error=error)])
        return await moving

    assert await answered("CLASH_CLOSED") is False
    with pytest.raises(cardclash.InvalidRequestError, match="NO_SUCH_CARD"):
        await answered("NO_SUCH_CARD")


async def test_a_log_out_elsewhere_ends_every_wait(gateway, client):
    match, stream = await seated(gateway, client, Dealer().deal())
    waits = [asyncio.create_task(wait) for wait in (match.result(), match.lock_in(1, 0))]
    await stream.commands.get()
    stream.end(Refusal(Code.UNAUTHENTICATED, "TOKEN_INVALID"))
    for wait in waits:
        with pytest.raises(cardclash.AuthenticationError):
            await wait


async def test_a_log_out_that_crosses_a_write_is_still_told_as_a_log_out(gateway, client):
    match, stream = await seated(gateway, client, Dealer().deal())
    # grpc.aio reports the end of a stream that is being written to as INTERNAL.
    moves = asyncio.gather(*(match.lock_in(1, 0) for _ in range(500)), return_exceptions=True)
    await stream.commands.get()
    gateway.stream_refusal = Refusal(Code.UNAUTHENTICATED, "TOKEN_INVALID")
    stream.end(gateway.stream_refusal)
    assert {error.reason for error in await moves} == {"TOKEN_INVALID"}


async def test_an_update_that_makes_no_sense_is_an_error_and_no_hang(gateway, client):
    gateway.snapshot = Snapshot(match=Dealer().match())
    gateway.snapshot.match.seat = 9
    with pytest.raises(cardclash.ServerError, match="could not be read"):
        await client.connect()


async def test_a_match_that_the_snapshot_lacks_is_no_longer_the_live_one(gateway, client):
    await seated(gateway, client, Dealer().deal())
    await client.disconnect()
    gateway.snapshot = Snapshot()
    await client.connect()
    assert client.match is None


async def test_closing_the_client_ends_every_wait_and_leaves_no_task(gateway, client):
    match, stream = await seated(gateway, client, Dealer().deal())
    waits = [asyncio.create_task(wait) for wait in (match.result(), match.lock_in(1, 0))]
    await stream.commands.get()
    await client.close()
    for wait in waits:
        with pytest.raises(cardclash.UnavailableError, match="CLIENT_CLOSED"):
            await wait
    assert not [task for task in asyncio.all_tasks() if task.get_name().startswith("cardclash")]


async def test_giving_up_on_a_quick_match_cancels_its_ticket(gateway):
    polled = asyncio.Event()

    async def poll():
        polled.set()
        return joined()

    gateway.will("JoinQueue", joined(), poll)
    gateway.will("CancelQueue", joined(TicketState.CANCELLED, 2))
    async with Client(gateway.address, access_token="t", retry=Retry(poll_s=0.01)) as client:
        waiting = asyncio.create_task(client.quick_match(Mode.REVEALED, fee=100))
        await polled.wait()
        waiting.cancel()
        await asyncio.wait([waiting])
    assert len(gateway.calls["CancelQueue"]) == 1


async def test_giving_up_while_the_join_is_on_its_way_cancels_its_ticket_too(gateway):
    async def answer_after_the_cancel():
        waiting.cancel()
        return joined()

    gateway.will("JoinQueue", answer_after_the_cancel)
    gateway.will("CancelQueue", joined(TicketState.CANCELLED, 2))
    async with Client(gateway.address, access_token="t") as client:
        waiting = asyncio.create_task(client.quick_match(Mode.REVEALED, fee=100))
        await asyncio.wait([waiting])
    assert waiting.cancelled() and len(gateway.calls["CancelQueue"]) == 1


async def test_a_join_that_was_refused_is_not_sent_again_after_giving_up(gateway):
    gateway.will("JoinQueue", Refusal(grpc.StatusCode.RESOURCE_EXHAUSTED, "OVERLOADED", 0.2))
    retry = Retry(on_retry=lambda _: waiting.cancel())
    async with Client(gateway.address, access_token="t", retry=retry) as client:
        waiting = asyncio.create_task(client.quick_match(Mode.REVEALED, fee=100))
        await asyncio.wait([waiting])
    assert waiting.cancelled() and len(gateway.calls["JoinQueue"]) == 1


async def test_a_long_overload_ends_a_join_only_if_no_attempt_may_have_got_through(gateway):
    full = Refusal(grpc.StatusCode.RESOURCE_EXHAUSTED, "OVERLOADED", 60)
    unsure = Refusal(grpc.StatusCode.UNAVAILABLE, "UNAVAILABLE")
    gateway.will("JoinQueue", full, unsure, full, joined())
    async with Client(gateway.address, access_token="t", retry=Retry(longest_wait_s=0)) as client:
        with pytest.raises(LimitError):
            await client.join_queue(Mode.REVEALED, fee=100)
        assert (await client.join_queue(Mode.REVEALED, fee=100)).state is TicketState.QUEUED


async def test_a_draining_gateway_is_left_although_it_keeps_the_stream(gateway):
    async with ScriptedGateway() as other:
        other.will("JoinQueue", joined())
        async with Client([gateway.address, other.address], access_token="t") as client:
            await client.connect()
            draining = asyncio.create_task(gateway._server.stop(grace=3600))
            await asyncio.sleep(0)
            await client.join_queue(Mode.REVEALED, fee=100)
            assert client.address == other.address
        await draining


async def played(gateway, client, *, keep_entropy=True, lie=lambda dealer, state: None):
    dealer = Dealer()
    match, stream = await seated(gateway, client, dealer)
    entropy = (await stream.commands.get()).ready.entropy
    assert len(entropy) == 32
    stream.send(match_state=dealer.deal(entropy if keep_entropy else b"").state())
    state = dealer.clash().concede().state()
    lie(dealer, state)
    stream.send(match_state=state)
    return await match.result()


async def test_an_honest_match_passes_the_check(gateway, client):
    assert (await played(gateway, client)).fairness.ok


async def test_the_check_says_when_the_entropy_was_left_out(gateway, client):
    fairness = (await played(gateway, client, keep_entropy=False)).fairness
    assert (fairness.ok, fairness.entropy_in_key, fairness.problems) == (False, False, ())


async def test_a_swapped_card_raises_with_the_result(gateway, client):
    def swap(dealer, state):
        state.card_clash.clashes[0].cards[1] = state.card_clash.hand[1]

    with pytest.raises(cardclash.FairnessError, match="clash 1 showed cards") as raised:
        await played(gateway, client, lie=swap)
    assert raised.value.result.coins == 200
