"""What a match costs with and without a long history stored. See docs/operators/performance.md.

python -m bench.history --data-dir DIR
"""

import argparse
import statistics
import sys
from collections import Counter
from pathlib import Path

import psycopg

from bench.compare import play
from cardclash_stack.launch import launched_stack, throwaway_stack
from tests.support.bulk import Loader, usual_pool

SETTINGS = {"reveal_pause_s": 0}
MATCHES_PER_PLAYER = 10
LARGE_TABLE_ROWS = 50_000
COSTLIEST = 6

# The matchmaker keeps each ticket for a day. These have ids of the future, and so are never purged.
TICKETS = """
    INSERT INTO matchmaker.tickets
        (id, player_id, match_id, house_at, request_digest, fee, game, mode, state, request_id)
    SELECT ('f' || substr(gen_random_uuid()::text, 2))::uuid, player_id, match_id, now(), 0, 100, 1,
        1, 2, gen_random_uuid()
    FROM match.history"""
SCANNED = """
    SELECT relid::regclass::text, seq_tup_read FROM pg_stat_user_tables, pg_class c
    WHERE c.oid = relid AND reltuples > %s"""
STATEMENTS = f"""
    SELECT round(total_exec_time), calls, (shared_blks_hit + shared_blks_read) / calls,
        left(regexp_replace(query, '\\s+', ' ', 'g'), 70)
    FROM monitoring.pg_stat_statements ORDER BY 1 DESC LIMIT {COSTLIEST}"""


def connect(stack):
    return psycopg.connect(stack.status().credentials.admin_database_url, autocommit=True)


def count_matches(sql):
    return sql.execute("SELECT count(*) FROM match.endings").fetchone()[0]


def fill(data_dir, matches):
    with launched_stack(data_dir) as stack, connect(stack) as sql:
        if count_matches(sql):
            return
        with Loader(stack.status().credentials.admin_database_url) as loader:
            loader.store_many(matches, usual_pool(1000), max(4, matches // MATCHES_PER_PLAYER))
        sql.execute(TICKETS)
        sql.execute("VACUUM ANALYZE")
        sql.execute("CHECKPOINT")


def cpu_ms(stack, load):
    """It also prints where PostgreSQL spent its time."""
    with connect(stack) as sql:

        def scanned():
            return Counter(dict(sql.execute(SCANNED, [LARGE_TABLE_ROWS])))

        sql.execute("SET enable_seqscan = off")  # so that counting is not reported below
        print(f"\n{load}, with {count_matches(sql):,} matches stored")
        sql.execute("SELECT monitoring.pg_stat_statements_reset()")
        before = scanned()
        report = play(stack, load)
        print(f"  CPU ms a match: {report['cpu_ms_per_match_by_process']}")
        for row in sql.execute(STATEMENTS):
            print("  {:>6} ms {:>6} calls {:>6} pages each  {}".format(*row))
        print(f"  rows of large tables read without an index: {dict(scanned() - before)}")
    return report["cpu_ms_per_match"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data-dir", type=Path, required=True, help="filled once, and kept")
    parser.add_argument("--matches", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--loads", nargs="+", default=["busy", "paced"])
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    fill(options.data_dir, options.matches)
    for load in options.loads:
        empty, full = [], []
        for _ in range(options.rounds):
            with throwaway_stack(settings=SETTINGS) as stack:
                empty.append(cpu_ms(stack, load))
            with launched_stack(options.data_dir, settings=SETTINGS) as stack:
                full.append(cpu_ms(stack, load))
        if full:
            ratio = statistics.median(full) / statistics.median(empty)
            print(f"\n{load}: CPU ms a match {empty} when empty, {full} when full: {ratio:.2f} ×")


if __name__ == "__main__":
    main()
