"""The bench's players as the load under a fault, and what must hold when they have stopped."""

import asyncio
from contextlib import asynccontextmanager

from cardclash_bench import Crowd, Record
from tests.support import invariants
from tests.support.admin_sql import admin_sql
from tests.support.players import eventually


@asynccontextmanager
async def playing(stack, load, stagger_s=0):
    """Afterwards every match must have been played out and paid, and nobody be left busy."""
    await asyncio.to_thread(stack.wait_until_ready)
    gateways = [process.grpc for process in stack.processes("gateway")]
    async with Crowd(gateways, load, record=Record()) as crowd:
        crowd.start(stagger_s=stagger_s)
        yield crowd
        await crowd.stop()
    tally = crowd.tally
    print(f"{tally.completed} matches, {tally.picks_lost_to_clock} picks lost to the clock")
    assert (tally.voided, tally.forfeits, tally.error_messages) == (0, 0, {})
    assert tally.completed >= load.concurrency

    async def is_quiet():
        return not await invariants.unfinished(sql)

    async with admin_sql(stack.admin_database_url) as sql:
        await eventually(is_quiet)
        assert await invariants.broken_now(sql) == []
        replays, broken = await invariants.replay_logs(sql)
        assert broken + invariants.broken_promises(crowd.record, replays) == []
        assert await invariants.wrong_payments(sql, replays) == []
        assert {replay.table.ending.reason for replay in replays.values()} <= {"won", "drawn"}
