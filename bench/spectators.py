"""What a crowd of spectators costs a match's worker. See docs/operators/performance.md.

python -m bench.spectators
"""

import argparse
import asyncio
import resource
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


async def workers_ms(stacks, work):
    """What each stack's worker uses during `work`."""
    before = [cpu_ms(stack, "match") for stack in stacks]
    await work
    return [cpu_ms(stack, "match") - ms for stack, ms in zip(stacks, before, strict=True)]


def spectate(fan, match_id):
    stub = SpectatorServiceStub(fan.channel)
    return stub.Spectate(SpectateRequest(match_id=match_id), metadata=fan.metadata)


async def watch(fan, match_id):
    messages = [message async for message in spectate(fan, match_id)]
    last = messages[-1]
    assert last.match_state.HasField("ending") or last.match.state.HasField("ending")


async def play(players, think_s):
    first, second = await deal(*players)
    while not first.feed.state.HasField("ending"):
        turn = first.feed.state.turn
        await asyncio.sleep(first.feed.match.clocks.reveal_pause_ms / 1000)
        for player in (first, second):
            await asyncio.sleep(think_s)
            await player.move()
        await asyncio.gather(*(player.feed.turn(turn + 1) for player in players))


async def one_match(players, fans, think_s):
    await asyncio.gather(*(player.JoinQueue(format=form(100)) for player in players))
    await players[0].new_match()
    match_id = players[0].match_id
    asleep = [spectate(fan, match_id) for fan in fans[::ASLEEP_ONE_IN]]
    awake = [watch(fan, match_id) for n, fan in enumerate(fans) if n % ASLEEP_ONE_IN]
    await asyncio.gather(play(players, think_s), *awake)
    for call in asleep:
        assert (await call.read()).server_time_ms, "it was let in"
        call.cancel()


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
    # An idle worker uses more than one match does, and how much more drifts with the machine.
    # So the worker of a second stack idles through the very same seconds.
    with Stack(settings) as stack, Stack(settings) as control:
        async with Crowd(stack) as crowd:
            players = await crowd.guests(2)
            fans = await friends_of(crowd, players[0], options.spectators)
            for fan in fans[::ASLEEP_ONE_IN]:
                await fan.channel.close()
                fan.channel = grpc.aio.insecure_channel(stack.grpc, SMALL_WINDOW)
            await warm_up(players, fans[0])
            stacks, idle, runs = (stack, control), [], {0: [], len(fans): []}
            for _ in range(options.rounds):
                for count, found in runs.items():
                    await asyncio.sleep(SETTLE_S)
                    idle.append(await workers_ms(stacks, asyncio.sleep(options.idle_s)))
                    gateway_ms = cpu_ms(stack, "gateway")
                    match = one_match(players, fans[:count], options.think_s)
                    worker_ms, control_ms = await workers_ms(stacks, match)
                    gateway_ms = cpu_ms(stack, "gateway") - gateway_ms
                    clashes = len(players[0].feed.state.card_clash.clashes)
                    found.append((worker_ms, control_ms, clashes))
                    print(
                        f"{count:>5} watch {clashes} clashes: worker {worker_ms:.0f} ms, idle "
                        f"{control_ms:.0f} ms, gateway {gateway_ms:.0f} ms"
                    )
    own_idle_ms, control_idle_ms = map(sum, zip(*idle, strict=True))
    scale = own_idle_ms / control_idle_ms
    print(f"when both idle, the worker uses {scale:.2f} times what the other does")
    alone, watched = (
        (worker_ms - scale * control_ms) / clashes
        for worker_ms, control_ms, clashes in (
            map(sum, zip(*found, strict=True)) for found in runs.values()
        )
    )
    print(f"net worker CPU a clash: {alone:.2f} ms alone, {watched:.2f} ms watched")
    print(f"ratio: {watched / alone:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spectators", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--think-s", type=float, default=0.15, help="before each of the two picks")
    parser.add_argument("--pause-s", type=float, default=0.3, help="after each reveal")
    parser.add_argument("--idle-s", type=float, default=4, help="measured before each match")
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    asyncio.run(main(parser.parse_args()))
