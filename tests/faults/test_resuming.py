"""With CARDCLASH_AFTER_CRASH=resume, a match outlives its worker."""

import asyncio
import signal
import time
from itertools import count

from playwright.sync_api import sync_playwright

from cardclash_engine.game import MadeBy
from cardclash_engine.table.events import ClockResumed, ClockStopped, Moved, OutageCause
from cardclash_proto.v1 import match_pb2
from tests.audit.running import Commands, offline
from tests.faults.harness import FEE, GRANT, automatic_picks_ms, during, log_of, until
from tests.support.operator import logged, metric
from tests.support.players import outcome, play_turn
from tests.web.browser import WAITS_FOR_ITS_SOCKET, Visitor, launch

LEASE_S = 4
SETTINGS = {"after_crash": "resume", "lease_s": LEASE_S, "bot_pause_s": 0}
REPLICAS = {"match": 2}
PLAYED_OUT = (match_pb2.END_REASON_WON, match_pb2.END_REASON_DRAWN)


def replica_with_matches(stack):
    return max((1, 2), key=lambda n: metric(stack, "cardclash_live_matches", "match", n))


async def until_resumed(stack, players, times=1):
    await until(lambda: len(log_of(stack, players[0].match_id, ClockResumed)) >= times)
    for player in players:
        await player.feed.until(lambda p=player: len(p.feed.all("match")) > times)


async def assert_played_out(stack, players):
    seats = await asyncio.gather(*(player.play_out() for player in players))
    assert players[0].feed.state.ending.reason in PLAYED_OUT
    for player, seat in zip(players, seats, strict=True):
        assert (await player.feed.settlement()).balance == GRANT - FEE + seat.coins
    assert automatic_picks_ms(stack, players[0].match_id) == []


async def test_a_killed_workers_match_goes_on_with_its_locked_pick_and_verifies(
    crowd, stack, tmp_path
):
    players = first, second = await crowd.quick_match(FEE)
    match_id, names = first.match_id, [player.name for player in first.feed.match.players]
    await play_turn(*players)
    await first.move(slot=2)
    victim, deadline_ms = replica_with_matches(stack), first.feed.state.closes_at_ms

    async with during(stack.held_down("match", victim)):
        killed_ms = time.time() * 1000
        await until_resumed(stack, players)
        assert metric(stack, "cardclash_matches_resumed_total", "match", 3 - victim) == 1
    assert [player.name for player in first.feed.match.players] == names
    assert [seat.acted for seat in second.feed.state.seats] == [True, False]
    later_ms = deadline_ms + 1000 * LEASE_S / 2
    await first.feed.until(lambda: first.feed.state.closes_at_ms >= later_ms)
    assert await outcome(first.move(slot=1)) == "ALREADY_LOCKED"
    await second.move()
    for player in players:
        await player.feed.turn(3)
    assert first.feed.state.card_clash.clashes[1].slots[0] == 2
    await assert_played_out(stack, players)

    started_ms = log_of(stack, match_id)[0][0]
    stopped_ms, stop = log_of(stack, match_id, ClockStopped)[-1]
    assert stop.cause is OutageCause.WORKER
    assert started_ms + stop.since_ms <= killed_ms < stopped_ms
    file = tmp_path / "match.jsonl"
    await asyncio.to_thread(
        Commands(data_dir=stack.data_dir).run, "audit", "export", match_id, "--output", file
    )
    assert offline.json("audit", "verify", file)["ok"]
    told = offline.text("audit", "replay", file)
    gap_ms = stopped_ms - started_ms - stop.since_ms
    assert "The clocks stop for an outage of the server (worker, since" in told
    assert f"Our server was away for {gap_ms / 1000:.1f} seconds. The match then went on" in told


async def test_a_replaced_worker_that_wakes_leaves_the_resumed_match_alone(crowd, stack):
    players = await crowd.quick_match(FEE)
    replica = replica_with_matches(stack)
    sleeper = stack.process("match", replica).pid

    async with during(stack.frozen("match", replica)):
        # These wait in its socket. Were it to act on them, they would reveal the first clash.
        picks = asyncio.gather(*(outcome(player.move(slot=3)) for player in players))
        await until_resumed(stack, players)
        assert await picks == ["UNAVAILABLE"] * 2
        await play_turn(*players)
    await until(lambda: stack.process("match", replica).pid != sleeper)

    await assert_played_out(stack, players)
    moves = [moved for _, moved in log_of(stack, players[0].match_id, Moved)]
    assert [moved.move.slot for moved in moves if moved.turn == 1] == [0, 0]


async def test_a_draining_worker_hands_over_without_waiting_for_its_lease_or_the_match(
    crowd, stack
):
    players = await crowd.quick_match(FEE)
    await players[0].move()
    replica = replica_with_matches(stack)
    leaver = stack.send_signal(signal.SIGTERM, "match", replica)

    await until(lambda: stack.process("match", replica).pid != leaver)
    await until_resumed(stack, players)
    assert logged(stack, "matches handed over", "match", replica)[-1]["matches"] == 1
    assert logged(stack, "match resumed", "match", 3 - replica)[-1]["gap_s"] < LEASE_S
    await players[1].move()
    await asyncio.gather(*(player.feed.turn(2) for player in players))
    await assert_played_out(stack, players)


async def test_a_lone_worker_plays_on_while_it_drains_and_hands_over_when_another_comes(
    crowd, stack
):
    players = await crowd.quick_match(FEE)
    replica = replica_with_matches(stack)
    drains = len(logged(stack, "draining", "match", replica))

    async with during(stack.held_down("match", 3 - replica, signal.SIGINT)):
        await until(
            lambda: not stack.admin_sql("SELECT 1 FROM match.workers WHERE resumes OFFSET 1")
        )
        leaver = stack.send_signal(signal.SIGTERM, "match", replica)
        await until(lambda: len(logged(stack, "draining", "match", replica)) > drains)
        await until(lambda: not stack.admin_sql("SELECT 1 FROM match.workers WHERE resumes"))
        await play_turn(*players)
        assert stack.process("match", replica).pid == leaver

    await until_resumed(stack, players)
    await assert_played_out(stack, players)


def play_in_the_page_through_a_restart_of_every_worker(stack):
    with sync_playwright() as playwright:
        visitor = Visitor(launch(playwright), stack.web).arrive()
        sockets = []
        visitor.page.on("websocket", lambda socket: sockets.append(socket.url))
        visitor.page.add_init_script(WAITS_FOR_ITS_SOCKET)
        visitor.page.reload()
        visitor.press("Start practice")
        assert visitor.may_play(1)
        with visitor.api().watch() as watch:
            match_id = watch.snapshot["match"]["id"]

        def pick():
            visitor.page.keyboard.press("1")
            visitor.page.keyboard.press("Enter")

        with stack.held_down("match", 1, signal.SIGINT), stack.held_down("match", 2, signal.SIGINT):
            pick()
        for clash in count(2):
            if not visitor.may_play(clash):
                break
            pick()
        assert visitor.check_match() == ["passed"] * 4
        assert visitor.errors == [] and len(sockets) == 1
    return match_id


async def test_the_page_plays_on_over_its_socket_and_its_check_passes(crowd, stack):
    match_id = await asyncio.to_thread(play_in_the_page_through_a_restart_of_every_worker, stack)
    assert log_of(stack, match_id, ClockResumed)
    assert log_of(stack, match_id)[-1][1].result
    moves = [moved for _, moved in log_of(stack, match_id, Moved)]
    assert {moved.made_by for moved in moves} == {MadeBy.PLAYER, MadeBy.BOT}
