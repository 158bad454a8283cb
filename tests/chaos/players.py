"""The load, in every mode of both games.

It is spread over processes: in one busy event loop the players would miss their own turns.
"""

import asyncio
import json
import pickle
import sys
from asyncio.subprocess import PIPE
from urllib.parse import urlsplit

from cardclash_bench import Record
from tests.chaos import crowd, entrants

# In sixteenths of the matches at once. Clash Cardz takes several times as many moves.
_SHARES = {
    ("grpc", "REVEALED"): 6,
    ("websocket", "BLIND"): 6,
    ("grpc", "ONE_VS_ONE,TWO_VS_TWO"): 2,
    ("friends", "REVEALED,BLIND"): 2,
}


class Players:
    def __init__(self, stack, concurrency, entrants=0):
        self.record = Record()
        self.errors = {}
        self.longest_lag_s = 0
        self._stack = stack
        self._concurrency = concurrency
        self.entrants = entrants
        self._processes = {}
        self._counts = {}
        self._listening = []

    async def __aenter__(self):
        gateways = self._stack.processes("gateway")
        for (style, modes), share in _SHARES.items():
            addresses = [
                urlsplit(g.web).netloc if style == "websocket" else g.grpc for g in gateways
            ]
            lanes = self._concurrency * share // 16
            await self._start(f"{style}-{modes}", crowd, ",".join(addresses), style, modes, lanes)
        if self.entrants:
            addresses = ",".join(gateway.grpc for gateway in gateways)
            await self._start("entrants", entrants, addresses, self.entrants, self._stack.data_dir)
        while len(self._counts) < len(self._processes):
            assert not any(task.done() for task in self._listening), "the players could not sign up"
            await asyncio.sleep(0.1)
        return self

    async def _start(self, name, program, *arguments):
        file = self._stack.data_dir / name
        self._processes[file] = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", program.__name__, *map(str, arguments), file),
            stdin=PIPE,
            stdout=PIPE,
            start_new_session=True,
        )
        self._listening.append(asyncio.create_task(self._listen(file)))

    async def __aexit__(self, *exception):
        for process in self._processes.values():
            if process.returncode is None:
                process.kill()
        await asyncio.gather(*self._listening)

    async def _listen(self, file):
        async for line in self._processes[file].stdout:
            self._counts[file] = counts = json.loads(line)
            self.longest_lag_s = max(self.longest_lag_s, counts["lag_s"])

    def count(self, figure):
        return sum(counts[figure] for counts in self._counts.values())

    @property
    def newest_join_at(self):
        return max(counts["newest_join"] for counts in self._counts.values())

    async def stop(self):
        """Finish the live matches, and fill in `record` and `errors`."""
        for process in self._processes.values():
            process.stdin.write(b"finish\n")
        for file, process in self._processes.items():
            await process.wait()
            record, errors = pickle.loads(file.read_bytes())
            self.record.moves += record.moves
            self.record.endings += record.endings
            self.record.settlements |= record.settlements
            self.errors |= errors
