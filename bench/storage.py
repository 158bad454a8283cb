"""What a finished match stores: as played, folded and archived.

    python -m bench.storage --matches 2000

Every table of the four services counts, with its indexes, after VACUUM FULL.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import time
from collections import Counter

import psycopg

from cardclash_bench import Crowd, Load
from cardclash_runtime.bus.subjects import SERVICES
from cardclash_stack.launch import setting_variables, throwaway_stack

SIZES = """
    SELECT schemaname || '.' || tablename, pg_total_relation_size(schemaname || '.' || tablename)
    FROM pg_tables WHERE schemaname = ANY(%s)"""
WAITING = "TABLE match.seal_queue UNION ALL TABLE wallet.seal_queue"
LEAST_SHOWN = 25


def sizes(stack):
    url = stack.status().credentials.admin_database_url
    with psycopg.connect(url, autocommit=True) as sql:
        while sql.execute(WAITING).fetchone():
            time.sleep(0.5)
        for table, _ in sql.execute(SIZES, [list(SERVICES)]).fetchall():
            sql.execute(f"VACUUM FULL {table}")
        return Counter(dict(sql.execute(SIZES, [list(SERVICES)])))


def archive(stack, *options):
    command = [sys.executable, "-m", "cardclash_cli", "admin", "archive", "--json", *options]
    variables = os.environ | setting_variables({"data_dir": stack.data_dir})
    return json.loads(subprocess.check_output(command, env=variables))


async def measure(stack, matches):
    async with Crowd([stack.status().grpc], Load(50)) as crowd:
        before = await asyncio.to_thread(sizes, stack)
        crowd.start(matches)
        await crowd.finished()
    stages = [sizes(stack) - before]
    archive(stack)
    stages.append(sizes(stack) - before)
    report = archive(stack, "--older-than", "0s")
    stages.append(sizes(stack) - before)

    row = "{:<24} {:>10} {:>10} {:>10}".format
    print(row("Bytes a match", "played", "folded", "archived"))
    for table, size in stages[0].most_common():
        if size / matches >= LEAST_SHOWN:
            print(row(table, *(stage[table] // matches for stage in stages)))
    print(row("PostgreSQL", *(stage.total() // matches for stage in stages)))
    print(row("The archive", 0, 0, report["bytes"] // report["archived"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--matches", type=int, default=2000)
    given = parser.parse_args()
    settings = {"reveal_pause_s": 0, "turn_s": 60, "overload_lag_s": 60}
    with throwaway_stack(settings=settings) as stack:
        asyncio.run(measure(stack, given.matches))


if __name__ == "__main__":
    main()
