"""What sealing costs. See docs/auditors/sealed-logs.md.

python -m bench.sealing receipts   # a receipt, as the log grows
python -m bench.sealing delay      # from an ending to the checkpoint that holds it
python -m bench.sealing cpu        # sealing's CPU, against all the rest of a match's

Other options go to `cardclash bench`.
"""

import argparse
import asyncio
import random
import secrets
import sys
import time
from bisect import bisect_right
from uuid import UUID

import psutil
from sqlalchemy import func, select

from bench.compare import LOADS, play
from cardclash_bench.measurement import percentile_ms
from cardclash_bench.usage import cpu_s_between, read_usage
from cardclash_match.sealing.store import ENDINGS
from cardclash_runtime.database.connections import Database
from cardclash_runtime.ids import now_ms
from cardclash_runtime.sealing.handlers import Proofs
from cardclash_runtime.sealing.model import Round
from cardclash_runtime.sealing.sealer import Sealer
from cardclash_seal.checkpoints import Log
from cardclash_seal.leaves import Ending, Leaf
from cardclash_seal.notes import Signer
from cardclash_seal.receipts import Receipt
from cardclash_stack.launch import throwaway_stack
from cardclash_stack.plan import Plan
from cardclash_wallet.sealing.store import TRANSFERS
from tests.support.admin_sql import admin_sql

SETTINGS = {"reveal_pause_s": 0}
SOURCES = {"match": ENDINGS, "wallet": TRANSFERS}
LEAVES_A_ROUND = 20_000
POLL_S = 0.02
# An idle connection reports its functions' times within this long.
STATISTICS_S = 11
QUEUED = "SELECT count(*) FROM (TABLE match.seal_queue UNION ALL TABLE wallet.seal_queue) queued"


def admin_url(stack):
    return stack.status().credentials.admin_database_url


def signer_of(source):
    return Signer.from_secret(source.log.key_name, "a benchmark")


async def append_synthetic(db, match_ids):
    store, winners = ENDINGS.store, (f"player:{match_ids[0]}",)
    async with db.transaction() as sql:
        state, last = await store.lock(sql), await store.head(sql)
        tree = await store.frontier(sql, last.checkpoint.size if last else 0)
        this = Round(Log.MATCHES, last, tree, state, secrets.token_bytes)
        for match_id in match_ids:
            this.add(Ending(match_id, state.now_ms, bytes(32), "card_clash", 100, "won", winners))
        await store.save(sql, this.leaves, this.head([signer_of(ENDINGS)]))


async def receipts(stack, sizes, count):
    """The match service's own code and SQL, without the gateway and the bus, which add the same."""
    db, key = Database(admin_url(stack), "match", 1), signer_of(ENDINGS).key
    proofs, rng, match_ids, costs = Proofs(db, ENDINGS, [key]), random.Random(0), [], []
    for size in sorted(sizes):
        while missing := min(size - len(match_ids), LEAVES_A_ROUND):
            match_ids += [str(UUID(int=rng.getrandbits(128))) for _ in range(missing)]
            await append_synthetic(db, match_ids[-missing:])
        async with admin_sql(admin_url(stack)) as sql:
            await sql.execute("VACUUM ANALYZE match.seal_leaves")
            await sql.execute("CHECKPOINT")
        usage, own_s, times_s = read_usage(stack), time.process_time(), []
        for match_id in rng.choices(match_ids, k=count):
            started_s = time.perf_counter()
            text = await proofs.receipt(match_id)
            times_s.append(time.perf_counter() - started_s)
        cpu_s = time.process_time() - own_s + cpu_s_between(usage, read_usage(stack))["postgres"]
        Receipt.parse(text).verify(Log.MATCHES, [key])
        costs.append(1000 * cpu_s / count)
        print(
            f"{size:,} matches: {costs[-1]:.2f} CPU ms a receipt, {spread(times_s)}, {len(text)} B"
        )
    print(f"the largest against the smallest: {costs[-1] / costs[0]:.2f} ×")
    await db.close()


def spread(times_s):
    p50, p99 = (percentile_ms(sorted(times_s), share) for share in (0.5, 0.99))
    return f"p50 {p50} ms, p99 {p99} ms, at most {1000 * max(times_s):.0f} ms"


async def delay(stack, load, options):
    """Until the checkpoint is committed. A gateway may serve the one before for a second more."""
    playing = asyncio.create_task(asyncio.to_thread(play, stack, load, *options))
    sizes, seen_ms = [], []
    async with admin_sql(admin_url(stack)) as sql:
        is_over = False
        while not is_over:
            await asyncio.sleep(POLL_S)
            is_over = playing.done() and not await sql.value(QUEUED)
            latest = await sql.fetch(
                "SELECT size FROM match.seal_heads ORDER BY number DESC LIMIT 1"
            )
            sizes.append(latest[0][0] if latest else 0)
            seen_ms.append(now_ms())
        leaves = await sql.fetch("SELECT position, leaf FROM match.seal_leaves WHERE key NOTNULL")
    waits_s = [
        (seen_ms[bisect_right(sizes, position)] - Leaf.parse(leaf).content.at_ms) / 1000
        for position, leaf in leaves
    ]
    rate = playing.result()["matches_per_s"]
    print(f"{load}: {len(waits_s):,} endings at {rate} a second, sealed after {spread(waits_s)}")


async def cpu(stack, load, options):
    """The sealers run in this process, which does nothing else, in place of the services' own."""
    url = admin_url(stack)
    async with admin_sql(url) as sql:
        await sql.execute("ALTER SYSTEM SET track_functions = 'pl'")
        await sql.execute("SELECT pg_reload_conf()")
        for schema in SOURCES:
            # Only the superuser then sees the row that a round starts from.
            await sql.execute(f"ALTER TABLE {schema}.seal_state ENABLE ROW LEVEL SECURITY")
        databases, sealers, backends = [], [], []
        for schema, source in SOURCES.items():
            databases.append(db := Database(url, schema, 1))
            sealer = Sealer(db, source, [signer_of(source)])
            await sealer.seal()
            backends.append(psutil.Process(await db.value(select(func.pg_backend_pid()))))
            sealers.append(asyncio.create_task(sealer.run()))

        def sealers_s():
            return time.process_time(), sum(sum(one.cpu_times()[:2]) for one in backends)

        usage, before = read_usage(stack), sealers_s()
        await asyncio.to_thread(play, stack, load, *options)
        while await sql.value(QUEUED):
            await asyncio.sleep(0.5)
        python_s, rounds_s = (end - start for start, end in zip(before, sealers_s(), strict=True))
        stack_s = sum(cpu_s_between(usage, read_usage(stack)).values())
        for task, db in zip(sealers, databases, strict=True):
            task.cancel()
            await db.close()
        await asyncio.sleep(STATISTICS_S)
        # Elapsed time, so no less than its CPU.
        triggers_s = await sql.value(
            "SELECT sum(total_time) / 1000 FROM pg_stat_user_functions WHERE funcname = %s",
            "queue_to_seal",
        )
        matches = await sql.value("SELECT count(*) FROM match.endings")
    parts = {"sealers": python_s, "their SQL": rounds_s, "triggers": triggers_s}
    rest_s = stack_s - rounds_s - triggers_s
    each = ", ".join(f"{name} {1000 * s / matches:.3f}" for name, s in parts.items())
    print(f"{load}: CPU ms for each of {matches:,} matches: {each}")
    print(f"  the rest {1000 * rest_s / matches:.2f}, so {sum(parts.values()) / rest_s:.1%} more")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("what", choices=["receipts", "delay", "cpu"])
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--receipts", type=int, default=3000, help="at each size")
    parser.add_argument("--loads", nargs="+", choices=LOADS, default=list(LOADS))
    given, options = parser.parse_known_args()
    sys.stdout.reconfigure(line_buffering=True)
    if given.what == "receipts":
        with throwaway_stack(Plan(servers_only=True)) as stack:
            asyncio.run(receipts(stack, given.sizes, given.receipts))
        return
    for load in given.loads:
        with throwaway_stack(settings=SETTINGS) as stack:
            asyncio.run({"delay": delay, "cpu": cpu}[given.what](stack, load, options))


if __name__ == "__main__":
    main()
