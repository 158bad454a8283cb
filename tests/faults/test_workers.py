"""Two match workers: starting, freezing and draining."""

import asyncio
import signal

from cardclash_proto.v1 import match_pb2
from tests.faults.harness import FEE, FULL_SIZE, GRANT, during, log_of, transfers, until
from tests.support.operator import logged, metric
from tests.support.players import deal, form, outcome, play_turn

LEASE_S = 10 if FULL_SIZE else 4
SETTINGS = {"lease_s": LEASE_S, "fees": ",".join(map(str, range(FEE, FEE + 101)))}
REPLICAS = {"match": 2}


async def matches_on_the_first_worker(crowd, count):
    async def start(fee):
        players = await crowd.guests(2)
        await asyncio.gather(*(player.JoinQueue(format=form(fee)) for player in players))
        return await deal(*players)

    async with during(crowd.stack.held_down("match", 2, signal.SIGINT)):
        matches = await asyncio.gather(*map(start, range(FEE, FEE + count)))
    await asyncio.to_thread(crowd.stack.wait_until_ready)
    return matches


async def test_starting_a_worker_and_restarting_the_other_services_disturbs_no_match(crowd, stack):
    [players] = await matches_on_the_first_worker(crowd, 1)
    a_lease_later = asyncio.create_task(asyncio.sleep(LEASE_S + 1))

    async with during(stack.held_down("wallet"), stack.held_down("matchmaker")):
        await play_turn(*players)
        await players[0].watch()
    await a_lease_later

    seats = await asyncio.gather(*(player.play_out() for player in players))
    assert players[0].feed.state.ending.reason in (
        match_pb2.END_REASON_WON,
        match_pb2.END_REASON_DRAWN,
    )
    for player, seat in zip(players, seats, strict=True):
        assert (await player.feed.settlement()).balance == GRANT - FEE + seat.coins


async def test_a_frozen_worker_that_wakes_after_a_take_over_writes_and_tells_nothing(crowd, stack):
    [players] = await matches_on_the_first_worker(crowd, 1)
    match_id, sleeper = players[0].match_id, stack.process("match").pid
    await play_turn(*players)

    async with during(stack.frozen("match")):
        # These wait in its socket. Were it to act on them, they would reveal the second clash.
        picks = asyncio.gather(*(outcome(player.move()) for player in players))
        for player in players:
            assert (await player.feed.ending()).reason == match_pb2.END_REASON_SERVER_RESTARTED
            await player.feed.settlement()
        log, told = log_of(stack, match_id), [len(player.feed.updates) for player in players]
    await until(lambda: stack.process("match").pid != sleeper)

    assert "OK" not in await picks
    assert "LeaseLostError" in stack.log("match")
    assert log_of(stack, match_id) == log
    assert [len(player.feed.updates) for player in players] == told
    assert transfers(stack, match_id) == ["fee", "refund"]


async def test_a_draining_worker_takes_no_match_and_finishes_its_own(crowd, stack):
    count = 100 if FULL_SIZE else 5
    matches = await matches_on_the_first_worker(crowd, count)
    drains = len(logged(stack, "draining", "match"))

    leaver = stack.send_signal(signal.SIGTERM, "match")
    await until(lambda: len(logged(stack, "draining", "match")) > drains)
    # Pairings go to either worker by chance, so one would prove little.
    for _ in range(5):
        matches.append(await crowd.quick_match(FEE))
    assert metric(stack, "cardclash_live_matches", "match") == count

    players = [player for match in matches for player in match]
    async with during(stack.frozen("wallet")):
        seats = await asyncio.gather(*(player.play_out() for player in players))
        await until(lambda: stack.process("match").pid != leaver)

    for player, seat in zip(players, seats, strict=True):
        assert seat.outcome != match_pb2.OUTCOME_VOID and not seat.forfeited
        fee = player.feed.match.format.fee
        assert (await player.feed.settlement()).balance == GRANT - fee + seat.coins
