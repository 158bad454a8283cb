"""The primary is lost while the bench's players, who use the SDK, play for coins.

FULL_SIZE=1 runs every loss by every route, with the product's own clocks, and prints how long
after each promotion play was back.
"""

import asyncio
import signal
import time
from contextlib import AsyncExitStack, asynccontextmanager

import pytest
from psycopg.conninfo import make_conninfo

from cardclash_bench import Load
from cardclash_runtime.bus.subjects import SERVICES
from tests.database.servers import Pair, assert_nothing_crashed, replica
from tests.faults.conftest import PATIENT
from tests.faults.harness import FULL_SIZE, during, until
from tests.faults.load import playing
from tests.support.players import eventually
from tests.support.stack import Stack

ROUTES = {"haproxy": Pair.url_of_haproxy, "two hosts": Pair.url_of_both, "dns": Pair.url_that_moves}
LOSSES = {"haproxy": ["kill"], "two hosts": ["hang", "kill"], "dns": ["switchover"]}
if FULL_SIZE:
    LOSSES = {route: ["kill", "switchover", "hang"] for route in ROUTES}
# The lease is patient too, or a worker that a busy machine starves would be replaced.
SETTINGS = {} if FULL_SIZE else PATIENT | {"sweep_s": 1, "lease_s": 600}
REPLICAS = dict.fromkeys(SERVICES, 2) if FULL_SIZE else {}
LOAD = Load(50, think_s=(0.5, 2.5)) if FULL_SIZE else Load(4, think_s=(0.02, 0.1))
# Or the matches would all end together, and a payout would wait for that and not for the database.
STAGGER_S = LOAD.match_length_s(reveal_pause_s=1.5) if FULL_SIZE else 0
ADDRESS_MOVES_AFTER_S = 4


@pytest.mark.timeout(600)
@pytest.mark.parametrize("route", ROUTES)
async def test_no_pick_coin_or_match_is_lost_with_a_synchronous_standby(route):
    with Pair() as pair:
        pair.protect()
        with Stack(SETTINGS | {"database_url": ROUTES[route](pair)}, replicas=REPLICAS) as stack:
            async with playing(stack, LOAD, STAGGER_S) as crowd:
                await crowd.until_ended(1)
                for loss in LOSSES[route]:
                    if not pair.primary.sql("SELECT FROM pg_stat_replication"):
                        await asyncio.to_thread(pair.protect)
                    await until(pair.primary.sql, "SELECT FROM match.live")
                    await fail_over(pair, stack, crowd, route, loss)
            assert crowd.tally.picks_lost_to_clock == 0
            assert_nothing_crashed(stack)


async def fail_over(pair, stack, crowd, route, loss):
    old = pair.primary
    await asyncio.to_thread(
        {"kill": old.kill, "switchover": old.shut_down, "hang": old.freeze}[loss]
    )
    await asyncio.to_thread(pair.promote)
    async with timing_recovery(pair, stack, crowd, f"{route}, {loss}"):
        if loss == "switchover":
            await asyncio.to_thread(pair.protect, copy=False)
        if route == "dns":
            if loss == "switchover":
                await asyncio.sleep(ADDRESS_MOVES_AFTER_S)
                await until(lambda: "the server is read-only" in stack.log("wallet"))
                assert not stack.status(probe=True).ready
            await asyncio.to_thread(pair.move_address)


@asynccontextmanager
async def timing_recovery(pair, stack, crowd, name):
    """From the start of the block, until every part of play has been seen to work."""
    promoted_s = time.monotonic()
    [(now,)] = pair.primary.sql("SELECT now()")
    workers = len(stack.processes("match"))
    signs = {
        "every worker commits": f"""
            SELECT FROM match.workers WHERE renewed_at > '{now}' OFFSET {workers - 1}""",
        "a new paid match": f"""
            SELECT FROM wallet.ledger JOIN match.log USING (match_id)
            WHERE kind = 'fee' AND at > '{now}' LIMIT 1""",
        "a payout": f"SELECT FROM wallet.ledger WHERE kind = 'payout' AND at > '{now}' LIMIT 1",
    }

    async def after(sign):
        await sign
        return time.monotonic() - promoted_s

    async def is_pick_acknowledged(before):
        return len(crowd.record.moves) > before

    async def new_pick():
        # Not one whose answer was on its way from the old primary.
        await until(pair.primary.sql, signs["every worker commits"])
        before = len(crowd.record.moves)
        await eventually(lambda: is_pick_acknowledged(before))

    waits = {what: until(pair.primary.sql, query) for what, query in signs.items()}
    waits["a pick"] = new_pick()
    async with asyncio.TaskGroup() as group:
        times = {what: group.create_task(after(wait)) for what, wait in waits.items()}
        yield

    times["all ready"] = asyncio.create_task(after(asyncio.to_thread(stack.wait_until_ready)))
    await times["all ready"]
    print(f"{name}:", ", ".join(f"{what} {task.result():.1f} s" for what, task in times.items()))
    print(f"{crowd.tally.picks_lost_to_clock} picks lost to the clock so far")


async def test_a_changed_password_and_then_a_burst_of_players_cost_no_match():
    with Stack(PATIENT | {"sweep_s": 1, "lease_s": 600}) as stack:
        for service in SERVICES:
            stack.admin_sql(f"ALTER ROLE cardclash_{service} PASSWORD 'changed'")
        async with AsyncExitStack() as replaced, playing(stack, Load(12)) as crowd:
            await crowd.until_ended(12)
            assert "password authentication failed" in stack.log("postgres")
            assert_nothing_crashed(stack)
            # The worker, since it is the one that has something to lose.
            url = make_conninfo(stack.database_url("match"), password="changed")
            await replaced.enter_async_context(
                during(
                    replica(stack, "match", url), stack.held_down("match", number=signal.SIGTERM)
                )
            )
            await crowd.until_ended(crowd.tally.ended + 12)
