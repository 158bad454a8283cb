"""Faults from asyncio, and what the logs say about them afterwards."""

import asyncio
import os
import signal
from contextlib import ExitStack, asynccontextmanager

from cardclash_engine.game import MadeBy
from cardclash_engine.table.events import Moved
from cardclash_log import codec
from cardclash_proto.log.v1.log_pb2 import Append
from tests.support.players import WAIT_S, Refused, eventually

FEE = 100
GRANT = 10_000
# FULL_SIZE=1 runs the same tests with the product's own clocks and hundreds of matches.
FULL_SIZE = bool(os.environ.get("FULL_SIZE"))

OUTAGES = {
    "a gateway is killed": lambda stack: [stack.held_down("gateway", 2)],
    "a gateway freezes": lambda stack: [stack.frozen("gateway", 2)],
    "every gateway freezes": lambda stack: [stack.frozen("gateway", n) for n in (1, 2)],
    "NATS is killed": lambda stack: [stack.held_down("nats")],
    "NATS freezes": lambda stack: [stack.frozen("nats")],
    "PostgreSQL crashes": lambda stack: [stack.held_down("postgres", number=signal.SIGQUIT)],
    "the worker stalls": lambda stack: [stack.frozen("match")],
}


@asynccontextmanager
async def during(*faults):
    with ExitStack() as struck:
        for fault in faults:
            await asyncio.to_thread(struck.enter_context, fault)
        yield


async def until(probe, *arguments):
    """The first true value of a blocking `probe(*arguments)`."""
    async with asyncio.timeout(WAIT_S):
        # A probe may log in to the database, which is too dear to do without a rest.
        while not (value := await asyncio.to_thread(probe, *arguments)):
            await asyncio.sleep(0.25)
    return value


async def come_back(crowd, player, gateway=1):
    """The same player on a new connection, as soon as the server lets it."""

    async def attempt():
        device = crowd.device(player.session, gateway)
        try:
            await device.watch()
        except Refused as error:
            assert error.code.name == "UNAVAILABLE", error
            return None
        return device

    return await eventually(attempt)


def log_of(stack, match_id, kind=object):
    """The match's events of that kind, each with its Unix time in milliseconds."""
    query = "SELECT events FROM match.log WHERE match_id = %s ORDER BY seq"
    rows = stack.admin_sql(query, match_id)
    log = list(codec.decode_all(e for row in rows for e in Append.FromString(row.events).events))
    started_ms = log[0][1].started_at_ms
    return [(started_ms + at_ms, event) for at_ms, event in log if isinstance(event, kind)]


def automatic_picks_ms(stack, match_id):
    moves = log_of(stack, match_id, Moved)
    return [at_ms for at_ms, moved in moves if moved.made_by is not MadeBy.PLAYER]


def transfers(stack, match_id):
    query = "SELECT DISTINCT transfer_id, kind FROM wallet.ledger WHERE match_id = %s ORDER BY 1"
    return [row.kind for row in stack.sql(query, match_id)]
