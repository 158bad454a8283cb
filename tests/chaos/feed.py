"""A portal's warehouse: `cardclash audit feed --follow`, killed and restarted at random."""

import asyncio
import json
import random
import subprocess
import sys
from asyncio.subprocess import PIPE
from itertools import zip_longest

from tests.stack.commands import environment

# Of a reader. Starting one costs about a second of CPU.
_LIFE_S = (2, 90)
_LAST_READ_S = 120
_CARDCLASH = sys.executable, "-m", "cardclash_cli"
_LOGS = {
    "matches": ("match_id", "match", "SELECT match_id::text FROM match.endings"),
    "ledger": ("transfer_id", "wallet", "SELECT DISTINCT transfer_id::text FROM wallet.entries"),
}


def feed_readers(stack):
    """One for each log, with an API key. Call it before the faults begin."""
    command = *_CARDCLASH, "admin", "keys", "create", "warehouse", "--scope=feed", "--json"
    key = json.loads(subprocess.check_output(command, env=environment(data_dir=stack.data_dir)))
    return [FeedReader(stack, log, key["token"]) for log in _LOGS]


class FeedReader:
    def __init__(self, stack, log, token):
        self.events = []
        self.kills = 0
        self._stack = stack
        self._log = log
        self._token = token
        self._failures = []

    async def keep_reading(self):
        while True:
            if not await self._read("--follow", life_s=random.uniform(*_LIFE_S)):
                self.kills += 1

    async def violations(self, sql):
        """Call it once all is sealed, and `keep_reading` has been cancelled."""
        await self._read(life_s=_LAST_READ_S)
        id_field, schema, rows = _LOGS[self._log]
        read = [str(event[id_field]) for event in self.events]
        leaves = f"SELECT key FROM {schema}.seal_leaves WHERE key IS NOT NULL ORDER BY position"
        sealed = [key for (key,) in await sql.fetch(leaves)]
        broken = self._failures[:1]
        if sorted(read) != sorted(key for (key,) in await sql.fetch(rows)):
            broken.append(f"its {len(read)} events are not the table's rows, once each")
        for place, (got, right) in enumerate(zip_longest(read, sealed)):
            if got != right:
                broken.append(f"event {place} is {got}, and the log has {right}")
                break
        return [f"the feed is whole: {self._log}: {text}" for text in broken]

    async def _read(self, *options, life_s):
        """False if it had to be killed. Lines that were not taken by then are lost with it."""
        after = ["--after", self.events[-1]["cursor"]] if self.events else []
        gateway = random.choice(self._stack.processes("gateway"))
        reader = await asyncio.create_subprocess_exec(
            *(*_CARDCLASH, "audit", "feed", "--log", self._log),
            *("--server", gateway.grpc, "--plaintext", *after, *options),
            env=environment(token=self._token),
            stdout=PIPE,
            stderr=PIPE,
            start_new_session=True,
        )
        complaints = asyncio.create_task(reader.stderr.read())
        try:
            async with asyncio.timeout(life_s):
                async for line in reader.stdout:
                    self.events.append(json.loads(line))
                if await reader.wait() or options:
                    self._failures.append(f"its reader stopped: {(await complaints)[-300:]}")
            return True
        except TimeoutError:
            return False
        finally:
            complaints.cancel()
            if reader.returncode is None:
                reader.kill()
                await reader.stdout.read()
                await reader.wait()
