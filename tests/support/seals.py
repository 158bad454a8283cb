"""Waits for a stack's sealed logs."""

import asyncio
import time

from tests.support.admin_sql import admin_sql
from tests.support.invariants import broken_seals
from tests.support.players import WAIT_S


async def assert_sealed(stack):
    deadline_s = time.monotonic() + WAIT_S
    async with admin_sql(stack.status().credentials.admin_database_url) as sql:
        while (broken := await broken_seals(sql)) and time.monotonic() < deadline_s:
            await asyncio.sleep(0.2)
    assert broken == []
