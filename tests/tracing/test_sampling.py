"""A stack that samples half, and whose spans leave only when its services stop."""

import asyncio
import json
import time
from collections import defaultdict

from tests.e2e.conftest import PATIENT
from tests.support.collector import Collector
from tests.support.players import Crowd, deal, form
from tests.support.stack import Stack

PER_S, BURST_S = 12, 5
FORCED = 30


async def is_practice_sampled(crowd):
    player = await crowd.guest()
    await player.StartPractice(format=form())
    await deal(player)
    await player.Leave(match_id=player.match_id)
    [line] = (
        json.loads(line)
        for line in crowd.stack.log("matchmaker").splitlines()
        if player.match_id in line and '"paired"' in line
    )
    return player.match_id, "trace_id" in line


async def test_matches_are_sampled_whole_a_client_forces_nothing_and_a_stop_flushes():
    options = {"traces_sampler": "parentbased_traceidratio", "traces_sampler_arg": 0.5}
    with (
        Collector("http/protobuf") as collector,
        collector.exported(bsp_schedule_delay=3_600_000, **options),
        Stack(PATIENT | {"traced_calls_per_second": PER_S}) as stack,
    ):
        async with Crowd(stack) as crowd:
            sampled = {}
            while len(sampled) < 4 or len(set(sampled.values())) < 2:
                sampled.update([await is_practice_sampled(crowd)])
                assert len(sampled) < 30
            began_s = time.monotonic()
            # Sampled by its flag, and by its id under any ratio.
            forcing = crowd.device(headers=[("traceparent", f"00-{'0' * 31}1-{'ab' * 8}-01")])
            await asyncio.gather(*(forcing.GetServerConfig() for _ in range(FORCED)))
            flooding = crowd.device()
            for _ in range(6):
                await asyncio.gather(*(flooding.GetServerConfig() for _ in range(50)))
            allowed = PER_S * (BURST_S + time.monotonic() - began_s)
        assert collector.bodies == []
        stack.stop()

        names = defaultdict(set)
        for span in collector.spans():
            names[span.trace].add(span.name)
        traces = {span.match: names[span.trace] for span in collector.spans(name="match")}
        assert traces.keys() == {match_id for match_id in sampled if sampled[match_id]}
        assert all(found >= {"StartPractice", "start match", "commit"} for found in traces.values())
        roots = collector.spans(name="StartPractice", service="gateway", parent="")
        assert len(roots) == len(traces)
        assert 0 < len(collector.spans(parent="ab" * 8)) < FORCED
        assert len(collector.spans(name="GetServerConfig")) <= allowed
