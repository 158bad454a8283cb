"""Leaves a NATS node that has been cut off from the rest of its cluster.

Such a node keeps its clients and passes on nothing that they send to the others'. But each node
lists the nodes that it can reach, to its own clients and to whoever opens a connection.
"""

import asyncio
import json
import math
from collections.abc import Mapping
from contextlib import closing, suppress
from typing import Any

import structlog

from cardclash_runtime.bus.client import Address, Client

_LOOK_S = 0.25
_ASK_TIMEOUT_S = 1.0
# For a node that stays away, so that the others are not asked every second for days.
_LONGEST_WAIT_S = 30

log = structlog.get_logger()


async def stay_with_the_most(client: Client) -> None:
    now_s = asyncio.get_running_loop().time
    # A node that is in a cluster has at least one other to reach.
    most, last, changed_s, ask_at_s = 2, None, 0.0, 0.0
    while True:
        await asyncio.sleep(_LOOK_S)
        info = client.node_info
        if not client.is_connected or "cluster" not in info:
            continue
        if info is not last:
            last, changed_s, ask_at_s = info, now_s(), now_s()
        if now_s() < ask_at_s:
            continue
        nodes = client.nodes
        greetings = await asyncio.gather(*map(_greeting, nodes))
        counts = [_reaches(greeting) for greeting in greetings]
        # Under TLS nats-py forgets the list in its own greeting.
        own = (_reaches(g) for g in greetings if g.get("server_id") == info.get("server_id"))
        reached = _reaches(info) or next(own, 0)
        most = max(most, reached, *counts)
        wait_s = min((now_s() - changed_s) / 4, _LONGEST_WAIT_S)
        ask_at_s = math.inf if reached == most else now_s() + wait_s
        if client.node_info is info and 0 < reached < max(counts):
            log.warning("leaving a NATS node that is cut off", node=info.get("server_name"))
            await client.move_to(nodes[counts.index(max(counts))])


def _reaches(info: Mapping[str, Any]) -> int:
    return len(info.get("connect_urls") or ())


async def _greeting(node: Address) -> Mapping[str, Any]:
    """It comes before any TLS or log-in. Empty if the node does not give it."""
    with suppress(OSError, ValueError):
        async with asyncio.timeout(_ASK_TIMEOUT_S):
            reader, writer = await asyncio.open_connection(*node)
            with closing(writer):
                return dict(json.loads((await reader.readline()).removeprefix(b"INFO")))
    return {}
