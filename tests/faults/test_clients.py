"""Clients whose network goes silent, and clients that stop reading."""

import asyncio

import grpc
import pytest

from cardclash_engine.table.events import SeatDisconnected
from cardclash_proto.v1 import match_pb2, play_pb2
from cardclash_runtime.ids import now_ms
from tests.faults.harness import FEE, FULL_SIZE, log_of, until
from tests.sdk.proxy import Proxy
from tests.support.operator import logged
from tests.support.players import METHODS, WAIT_S, Refused, form, path_of, play_turn

GRACE_S = 25 if FULL_SIZE else 4
MAX_UNREAD = 1000 if FULL_SIZE else 200
SETTINGS = {"grace_s": GRACE_S, "max_unread_updates": MAX_UNREAD, "calls_per_second": 10_000}


async def guest_by(crowd, address):
    player = await crowd.guest(watch=False)
    await player.channel.close()
    player.channel = grpc.aio.insecure_channel(address)
    await player.watch()
    return player


async def test_a_silent_network_is_noticed_within_15_s_in_the_queue_and_in_a_match(crowd, stack):
    async with Proxy(stack.grpc) as network:
        queued, seated = [await guest_by(crowd, network.address) for _ in range(2)]
        opponent = await crowd.guest()
        await play_turn(*await crowd.quick_match(FEE, players=[seated, opponent]))
        await queued.JoinQueue(format=form(500))

        # The clients hear nothing, so they say nothing, and nothing closes their connections.
        network.losing_replies = True
        silent_ms = now_ms()

        activity = "SELECT FROM matchmaker.activities WHERE player_id = %s"
        await until(lambda: not stack.admin_sql(activity, queued.id))
        dropped_ms = now_ms()
        ending = await opponent.feed.ending()

    noticed_ms, gone = log_of(stack, opponent.match_id, SeatDisconnected)[-1]
    print(f"noticed after {noticed_ms - silent_ms} ms, dropped after {dropped_ms - silent_ms} ms")
    assert gone == SeatDisconnected(seated.feed.match.seat, cut_off=False)
    assert noticed_ms - silent_ms < 15_000
    assert ending.reason == match_pb2.END_REASON_DISCONNECTED
    assert ending.ended_at_ms >= noticed_ms + 1000 * GRACE_S
    assert stack.sql(
        "SELECT kind FROM wallet.ledger WHERE account = %s", f"player:{queued.id}"
    ) == [("grant",)]


async def test_a_stream_that_is_not_read_is_closed_with_a_reason_and_harms_nobody(crowd, stack):
    small_window = [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1024)]
    slow, opponent = await crowd.guests(2)
    await crowd.quick_match(FEE, players=[slow, opponent])

    # Each of these earns an answer, which waits at the gateway once the window is full.
    commands = (play_pb2.AttachRequest(id=number) for number in range(1, 10 * MAX_UNREAD))
    # Not grpc.aio: when a write crosses the end of its stream, it overwrites the server's status
    # with an INTERNAL of its own. The blocking client reports what the server sent.
    with grpc.insecure_channel(stack.grpc, small_window) as channel:
        attach = channel.stream_stream(
            path_of(METHODS["Attach"]),
            play_pb2.AttachRequest.SerializeToString,
            play_pb2.Updates.FromString,
        )
        unread = attach(commands, metadata=slow.metadata, timeout=2 * WAIT_S)
        await until(logged, stack, "stream not read", "gateway")
        await play_turn(slow, opponent)

        messages = []
        with pytest.raises(grpc.RpcError) as closed:
            await asyncio.to_thread(messages.extend, unread)

    assert Refused(closed.value).reason == "SLOW_READER"
    assert sum(len(message.answers) for message in messages) < 3 * MAX_UNREAD
    numbers = [message.number for message in opponent.feed.messages]
    assert numbers == list(range(1, len(numbers) + 1))
    assert not opponent.feed.error
    assert not any(seat.disconnected for seat in opponent.feed.state.seats)
