"""How fast the feed and its webhooks work through a backlog. See docs/portals/webhooks.md.

python -m bench.feed
"""

import asyncio
import time

import psutil

from cardclash.portal import Portal
from cardclash_stack.directory import ADMIN_KEY, DataDirectory
from tests.portal.receiver import receiving
from tests.support.bulk import Loader, usual_pool
from tests.support.operator import operator_of
from tests.support.players import Crowd
from tests.support.stack import Stack

MATCHES = 1000
QUEUED = "TABLE match.seal_queue UNION ALL TABLE wallet.seal_queue LIMIT 1"
EVENTS = "SELECT count(key) FROM (TABLE match.seal_leaves UNION ALL TABLE wallet.seal_leaves) every"


def cpu_s(stack):
    processes = (psutil.Process(stack.process(name).pid) for name in ("gateway", "match", "wallet"))
    return sum(sum(process.cpu_times()[:2]) for process in processes)


async def by_stream(stack, events):
    """Yields at its start and at its end, as does `by_webhook`."""
    async with Portal(stack.grpc, DataDirectory(stack.data_dir).secret(ADMIN_KEY)) as portal:
        yield
        assert len([1 for log in ("matches", "ledger") async for _ in portal.feed(log)]) == events
        yield


async def by_webhook(stack, events, batch):
    async with Crowd(stack) as crowd:
        with receiving() as receiver:
            await operator_of(crowd).AddWebhook(name="bench", url=receiver.url, batch=batch)
            while not receiver.accepted:
                await asyncio.sleep(0.005)
            yield
            counted = got = 0
            while got < events:
                await asyncio.sleep(0.02)
                new = receiver.accepted[counted:]
                counted, got = counted + len(new), got + sum(len(one.events) for one in new)
            yield
            await operator_of(crowd).RemoveWebhook(name="bench")


async def measure(name, stack, events, way):
    (began_s, used_s), (ended_s, total_s) = [(time.monotonic(), cpu_s(stack)) async for _ in way]
    rate, cost_ms = events / (ended_s - began_s), 1000 * (total_s - used_s) / events
    print(f"{name}: {rate:,.0f} events a second, {cost_ms:.2f} ms of the services' CPU for each")


async def main():
    with Stack() as stack:
        with Loader(stack.admin_database_url) as loader:
            loader.store_many(MATCHES, usual_pool(4), players=20)
        while stack.admin_sql(QUEUED):
            await asyncio.sleep(0.5)
        [(events,)] = stack.admin_sql(EVENTS)
        await measure("stream", stack, events, by_stream(stack, events))
        for batch in (1, 100):
            await measure(f"webhook, {batch}", stack, events, by_webhook(stack, events, batch))


if __name__ == "__main__":
    asyncio.run(main())
