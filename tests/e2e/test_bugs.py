"""A bug that one match meets ends that match alone, on a real worker."""

import asyncio
import json
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from cardclash_proto.v1 import match_pb2
from tests.audit.running import Commands
from tests.e2e.conftest import FEES
from tests.support.players import Refused, deal, form, play_turn
from tests.support.services import extra_worker

SETTINGS = {"lease_s": 3}
GRANT = 10_000
PROGRAM = (Path(__file__).parent / "buggy_worker.py").read_text()


class Bugs:
    def __init__(self, stack):
        self._stack = stack
        self._file = stack.data_dir / "bugs.json"
        self._fees = iter(FEES)
        self.plant({})

    def fees_for(self, *parts):
        return {part: next(self._fees) for part in parts}

    def plant(self, fees):
        draft = self._file.with_suffix(".new")
        draft.write_text(json.dumps({fee: part for part, fee in fees.items()}))
        draft.replace(self._file)

    def worker(self):
        return extra_worker(self._stack, PROGRAM, self._file)


@pytest.fixture(scope="module")
def bugs(stack):
    with stack.held_down("match", number=signal.SIGINT):
        yield Bugs(stack)


def reported(log):
    lines = (json.loads(line) for line in log.read_text().splitlines() if line.startswith("{"))
    return [line for line in lines if line["event"] == "a match hit a bug"]


async def assert_refunded(players):
    for player in players:
        assert (await player.feed.ending()).reason == match_pb2.END_REASON_SERVER_RESTARTED
        assert (await player.feed.settlement()).balance == GRANT
        shown = (await player.GetMatch(match_id=player.match_id)).match
        assert shown.state.ending.reason == match_pb2.END_REASON_SERVER_RESTARTED


async def assert_logs_verify(stack):
    commands = Commands(data_dir=stack.data_dir)
    assert (await asyncio.to_thread(commands.json, "audit", "reconcile", "--deep"))["ok"]


async def test_a_bug_in_the_rules_a_bot_a_view_or_the_codec_voids_one_match(crowd, stack, bugs):
    in_play = ("check", "resolve", "evolve", "result", "view", "codec")
    fees = bugs.fees_for(*in_play, "totals", "last view", "start", "none") | {"bot_move": 0}
    with bugs.worker() as (worker, log):
        bugs.plant({"start": fees["start"]})
        unstarted = await crowd.guests(2)
        for player in unstarted:
            await player.JoinQueue(format=form(fees["start"]))
        played = (*in_play, "totals", "last view", "none")
        tables = await asyncio.gather(*(crowd.quick_match(fees[part]) for part in played))
        players = dict(zip(played, tables, strict=True))
        await asyncio.gather(*(play_turn(*table) for table in tables))
        bugs.plant(fees)

        alone = await crowd.guest()
        await alone.StartPractice(format=form(0))
        await deal(alone)
        assert (await alone.feed.ending()).reason == match_pb2.END_REASON_SERVER_RESTARTED
        for part in in_play:
            for player in players[part]:
                with suppress(Refused):
                    await player.LockIn(match_id=player.match_id, clash=2, slot=1)
            await assert_refunded(players[part])
        for player in unstarted:
            assert (await player.feed.next("settlement")).balance == GRANT

        # A match that is decided keeps its result, whatever fails after that.
        for part in ("totals", "last view", "none"):
            seats = await asyncio.gather(*(player.play_out() for player in players[part]))
            assert match_pb2.OUTCOME_VOID not in {seat.outcome for seat in seats}
        assert players["last view"][0].feed.state.ending.play_missing
        await assert_logs_verify(stack)
        assert worker.poll() is None

    failed = {line["match_id"] for line in reported(log)}
    assert len(failed) == len(fees) - 1
    assert players["none"][0].match_id not in failed
    assert all("ZeroDivisionError" in line["exception"] for line in reported(log))
    assert log.read_text().count("bug counted") == len(reported(log))


async def test_a_bug_met_in_a_take_over_voids_one_match(crowd, stack, bugs, monkeypatch):
    monkeypatch.setitem(stack.settings, "after_crash", "resume")
    fees = bugs.fees_for("evolve", "result", "view", "none")
    with bugs.worker() as (worker, _):
        tables = await asyncio.gather(*map(crowd.quick_match, fees.values()))
        await asyncio.gather(*(play_turn(*table) for table in tables))
        worker.kill()
    bugs.plant(fees)
    *spoiled, healthy = tables
    with bugs.worker() as (worker, log):
        for players in spoiled:
            await assert_refunded(players)
        for player in healthy:
            await player.feed.until(lambda feed=player.feed: len(feed.all("match")) > 1)
        seats = await asyncio.gather(*(player.play_out() for player in healthy))
        assert match_pb2.OUTCOME_VOID not in {seat.outcome for seat in seats}
        await assert_logs_verify(stack)
    assert {line["match_id"] for line in reported(log)} == {p[0].match_id for p in spoiled}
