"""Made-up requests, sign-ups, streams and matches for a long time, and each service's memory.

python -m bench.soak --minutes 20
"""

import argparse
import asyncio
import sys
import time
from collections import Counter

from bench.memory import memory_mb
from cardclash_runtime.bus.subjects import SERVICES
from tests.security.fuzzing import Fuzzer
from tests.support.stack import Stack

SETTINGS = {"reveal_pause_s": 0}
SAMPLES = 10
# Between the middle of the run and its end. The first half fills pools and caches.
MAX_GROWTH = 1.05


async def soak(stack, minutes, seed, pause_s):
    fuzzer, started_s, samples = Fuzzer(stack, seed, pause_s), time.monotonic(), []
    print("minute requests", *(f"{service:>10}" for service in SERVICES), "(MiB)")
    for sample in range(1, SAMPLES + 1):
        while time.monotonic() - started_s < 60 * minutes * sample / SAMPLES:
            await fuzzer.round(calls_each=10)
        memory = memory_mb(stack)
        samples.append([memory[service] for service in SERVICES])
        outcomes = sum(fuzzer.outcomes.values(), Counter())
        progress = f"{(time.monotonic() - started_s) / 60:6.1f} {outcomes.total():8}"
        print(progress, *(f"{mb:10.1f}" for mb in samples[-1]), flush=True)
    [(matches,)] = stack.sql("SELECT count(*) FROM match.results")
    [(accounts,)] = stack.admin_sql("SELECT count(*) FROM gateway.accounts")
    print(f"{matches} matches, {accounts} accounts, outcomes: {dict(outcomes.most_common())}")
    halves = zip(SERVICES, samples[SAMPLES // 2 - 1], samples[-1], strict=True)
    return [
        *fuzzer.failures,
        *(f"{name} grew to {end:.0f} MiB" for name, mid, end in halves if end > MAX_GROWTH * mid),
        *(f"{p.label} was restarted" for p in stack.status().processes if p.restarts),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--pause-s", type=float, default=0.01, help="between requests")
    options = parser.parse_args()
    with Stack(SETTINGS) as stack:
        failures = asyncio.run(soak(stack, options.minutes, options.seed, options.pause_s))
        stack.assert_books_balance()
    print(*failures or ["No failure."], sep="\n")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
