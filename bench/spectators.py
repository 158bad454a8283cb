"""What a crowd of spectators costs a match's worker. See docs/operators/performance.md.

python -m bench.spectators
"""

import argparse
import asyncio
import resource
import statistics
import time
from pathlib import Path

import grpc

from cardclash_proto.v1.spectators_pb2 import SpectateRequest
from cardclash_proto.v1.spectators_pb2_grpc import SpectatorServiceStub
from tests.support.players import Crowd, deal, form, play_turn
from tests.support.stack import Stack

ASLEEP_ONE_IN = 10
# With the usual window a whole match fits, and the gateway's writes would never block.
SMALL_WINDOW = [
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", 1024),
    ("grpc.use_local_subchannel_pool", 1),
]
AT_ONCE = 25
# A gateway lets go of a match, and a worker of its records, a while after the ending.
SETTLE_S = 2


def cpu_ms(stack, name):
    """Of every thread, in nanoseconds: a match costs only a few of the usual 10 ms ticks."""
    threads = Path(f"/proc/{stack.process(name).pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e6


async def idle_ms_per_s(stack, seconds):
    await asyncio.sleep(SETTLE_S)
    before_ms = cpu_ms(stack, "match")
    await asyncio.sleep(seconds)
    return (cpu_ms(stack, "match") - before_ms) / seconds


def spectate(fan, match_id):
    stub = SpectatorServiceStub(fan.channel)
    return stub.Spectate(SpectateRequest(match_id=match_id), metadata=fan.metadata)


async def watch(fan, match_id):
    messages = [message async for message in spectate(fan, match_id)]
    last = messages[-1]
    assert last.match_state.HasField("ending") or last.match.state.HasField("ending")
    return len(messages)


async def play(players, think_s):
    """Returns the longest time from a deciding pick to its reveal."""
    first, second = await deal(*players)
    slowest_s = 0
    while not first.feed.state.HasField("ending"):
        turn = first.feed.state.turn
        await asyncio.sleep(first.feed.match.clocks.reveal_pause_ms / 1000 + think_s)
        await first.move()
        await asyncio.sleep(think_s)
        began_s = time.monotonic()
        await second.move()
        await asyncio.gather(*(player.feed.turn(turn + 1) for player in players))
        slowest_s = max(slowest_s, time.monotonic() - began_s)
    return slowest_s


async def one_match(stack, players, fans, think_s):
    began_s, worker_ms, gateway_ms = (
        time.monotonic(),
        *(cpu_ms(stack, n) for n in ("match", "gateway")),
    )
    await asyncio.gather(*(player.JoinQueue(format=form(100)) for player in players))
    await players[0].new_match()
    match_id = players[0].match_id
    asleep = [spectate(fan, match_id) for fan in fans[::ASLEEP_ONE_IN]]
    awake = [watch(fan, match_id) for n, fan in enumerate(fans) if n % ASLEEP_ONE_IN]
    slowest_s, *messages = await asyncio.gather(play(players, think_s), *awake)
    worker_ms, took_s = cpu_ms(stack, "match") - worker_ms, time.monotonic() - began_s
    for call in asleep:
        assert (await call.read()).server_time_ms, "it was let in"
        call.cancel()
    clashes = len(players[0].feed.state.card_clash.clashes)
    print(
        f"{len(fans):>5} watch {clashes} clashes in {took_s:.1f} s: worker {worker_ms:.0f} ms, "
        f"gateway {cpu_ms(stack, 'gateway') - gateway_ms:.0f} ms, {sum(messages):,} messages read, "
        f"slowest reveal {1000 * slowest_s:.0f} ms"
    )
    return worker_ms, took_s, clashes


async def warm_up(players, fan):
    """The first match, and the first spectator, make the worker compile its statements."""
    await asyncio.gather(*(player.JoinQueue(format=form(100)) for player in players))
    first, second = await deal(*players)
    call = spectate(fan, first.match_id)
    await call.read()
    await play_turn(first, second)
    await second.Leave(match_id=second.match_id)
    await asyncio.gather(*(player.feed.settlement() for player in players))
    call.cancel()


async def friends_of(crowd, player, count):
    async def friend():
        fan = await crowd.guest(watch=False)
        await fan.AddFriend(player_id=player.id)
        await player.AddFriend(player_id=fan.id)
        return fan

    fans = []
    while len(fans) < count:
        fans += await asyncio.gather(*(friend() for _ in range(min(AT_ONCE, count - len(fans)))))
    return fans


async def main(options):
    settings = {
        "unlimited_addresses": "127.0.0.1",
        "calls_per_second": 10_000,
        "max_friends": options.spectators,
        "max_spectators": options.spectators,
        "ready_s": 60,
        "turn_s": 60,
        "reveal_pause_s": options.pause_s,
    }
    with Stack(settings) as stack:
        async with Crowd(stack) as crowd:
            players = await crowd.guests(2)
            fans = await friends_of(crowd, players[0], options.spectators)
            for fan in fans[::ASLEEP_ONE_IN]:
                await fan.channel.close()
                fan.channel = grpc.aio.insecure_channel(stack.grpc, SMALL_WINDOW)
            await warm_up(players, fans[0])
            idle, runs = [], {False: [], True: []}
            for _ in range(options.rounds):
                for is_watched, found in runs.items():
                    idle.append(await idle_ms_per_s(stack, options.idle_s))
                    found.append(
                        await one_match(stack, players, fans * is_watched, options.think_s)
                    )
    per_s = statistics.median(idle)
    print(f"idle worker: {per_s:.2f} ms a second, from {min(idle):.2f} to {max(idle):.2f}")
    alone, watched = (
        statistics.median((ms - per_s * took_s) / clashes for ms, took_s, clashes in found)
        for found in runs.values()
    )
    print(f"net worker CPU a clash: {alone:.2f} ms alone, {watched:.2f} ms watched")
    gross = [statistics.median(ms / took_s for ms, took_s, _ in found) for found in runs.values()]
    print(f"ratio: {watched / alone:.2f}, or {gross[1] / gross[0]:.2f} with the idle CPU left in")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spectators", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--think-s", type=float, default=0.4, help="before each of the two picks")
    parser.add_argument("--pause-s", type=float, default=1.5, help="after each reveal")
    parser.add_argument("--idle-s", type=float, default=6, help="measured before each match")
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    asyncio.run(main(parser.parse_args()))
