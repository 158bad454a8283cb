"""One process of `cardclash bench`'s players.

It prints its counts as a JSON line several times a second. At a line on standard input it finishes
its matches, and saves all that the players were told to a file. It ends with its input.
"""

import asyncio
import gc
import json
import pickle
import sys
import time
from pathlib import Path

import uvloop

from cardclash import CardClashError, Mode
from cardclash_bench import BenchError, Crowd, Load, Record
from cardclash_bench.load import Transport
from tests.chaos.friends import Friends

_THINK_S = (0, 0.2)
PATIENCE_S = 120
_REPORT_S = 0.25


_CROWDS = {"grpc": Crowd, "websocket": Crowd, "friends": Friends}


async def keep_reporting(tally):
    while True:
        due_s = time.monotonic() + _REPORT_S
        await asyncio.sleep(_REPORT_S)
        counts = {
            "ended": tally.ended,
            "completed": tally.completed,
            "picks_by_the_clock": tally.picks_lost_to_clock,
            "newest_join": tally.newest_join_at,
            "lag_s": time.monotonic() - due_s,
        }
        print(json.dumps(counts), flush=True)


async def main(gateways, style, modes, concurrency, file):
    modes = tuple(Mode[name] for name in modes.split(","))
    transport = Transport.WEBSOCKET if style == "websocket" else Transport.GRPC
    load = Load(int(concurrency), modes, _THINK_S, patience_s=PATIENCE_S, transport=transport)
    async with _CROWDS[style](gateways.split(","), load, record=Record()) as crowd:
        gc.freeze()
        gc.set_threshold(50_000, 20, 100)
        crowd.start()
        reporting = asyncio.create_task(keep_reporting(crowd.tally))
        if not await asyncio.to_thread(sys.stdin.readline):
            return
        reporting.cancel()
        errors = crowd.tally.error_messages
        try:
            async with asyncio.timeout(PATIENCE_S):
                await crowd.stop()
        except (TimeoutError, BenchError, CardClashError) as error:
            errors["STUCK"] = f"the players did not finish their matches: {error!r}"
        Path(file).write_bytes(pickle.dumps((crowd.record, errors)))


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
