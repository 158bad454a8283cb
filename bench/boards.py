"""How long a player waits for its own rank on a large board. See docs/operators/performance.md.

python -m bench.boards
"""

import argparse
import asyncio
import statistics
import sys
import time
from contextlib import AsyncExitStack

from bench.history import connect
from cardclash import Client
from cardclash_stack.launch import throwaway_stack

SETTINGS = {"calls_per_second": 100_000}
TIED_XP = 30
# Four in ten share one score. No two others do, which makes the most counts.
CROWD = f"""
    INSERT INTO match.standings
    SELECT id, CASE WHEN n %% 10 < 4 THEN {TIED_XP} ELSE 100 + n END, 1, 0, 0
    FROM (SELECT gen_random_uuid() AS id, n FROM generate_series(1, %s) n ORDER BY 1) made"""
PLAIN_RANK = "SELECT 1 + count(*) FROM match.standings WHERE xp > %s"
ONE_MORE_XP = "UPDATE match.standings SET xp = xp + %s WHERE player_id = %s"


async def time_ms(client, calls, before=lambda call: None):
    times = []
    for call in range(calls):
        before(call)
        started_s = time.perf_counter()
        answer = await client.boards.get(top=20, neighbours=5)
        times.append((time.perf_counter() - started_s) * 1000)
    slow = statistics.quantiles(times, n=100, method="inclusive")[98]
    return answer, f"{statistics.median(times):8.1f} {slow:6.1f}"


async def measure(stack, sql, players, calls):
    places = {"first": 2 * players, "middle": players // 6, "in the tie": TIED_XP, "last": 10}
    address = stack.status().grpc
    async with AsyncExitStack() as exits:
        clients = {}
        for place, xp in places.items():
            clients[place] = client = await exits.enter_async_context(Client(address))
            await client.account.sign_in_as_guest()
            sql.execute(
                "INSERT INTO match.standings VALUES (%s, %s, 1, 0, 0)", [client.player.id, xp]
            )
        sql.execute(CROWD, [players - len(places)])
        started_s = time.monotonic()
        while sql.execute("SELECT FROM match.unranked LIMIT 1").fetchall():
            await asyncio.sleep(1)
        print(f"{players:,} players ranked from nothing in {time.monotonic() - started_s:.0f} s")
        sql.execute("VACUUM ANALYZE match.standings, match.unranked, match.board_scores")
        sql.execute("VACUUM ANALYZE match.board_counts")

        print(f"{'ms':24} {'rank':>9}   median    99%")
        for place, client in clients.items():
            answer, times = await time_ms(client, calls)
            assert answer.players == players
            assert [(answer.own.rank,)] == sql.execute(PLAIN_RANK, [places[place]]).fetchall()
            print(f"{place:24} {answer.own.rank:9,} {times}")

        def play(call):
            sql.execute(ONE_MORE_XP, [1 if call % 2 else -1, clients["last"].player.id])

        answer, times = await time_ms(clients["last"], calls, play)
        print(f"{'last, just after a match':24} {answer.own.rank:9,} {times}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--players", type=int, default=1_000_000)
    parser.add_argument("--calls", type=int, default=300, help="at each place")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    with throwaway_stack(settings=SETTINGS) as stack, connect(stack) as sql:
        asyncio.run(measure(stack, sql, options.players, options.calls))


if __name__ == "__main__":
    main()
