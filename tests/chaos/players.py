"""The load, in every mode of both games.

It is spread over processes: in one busy event loop the players would miss their own turns.
"""

import asyncio
import json
import pickle
import sys
from asyncio.subprocess import PIPE

from cardclash_bench import Record
from tests.chaos import crowd

# In sixteenths of the matches at once. Clash Cardz takes several times as many moves.
_SHARES = {"REVEALED": 7, "BLIND": 7, "ONE_VS_ONE,TWO_VS_TWO": 2}


class Players:
    def __init__(self, gateways, concurrency, folder):
        self.record = Record()
        self.errors = {}
        self.longest_lag_s = 0
        self._gateways = ",".join(gateways)
        self._concurrency = concurrency
        self._folder = folder
        self._processes = {}
        self._counts = {}
        self._listening = []

    async def __aenter__(self):
        for modes, share in _SHARES.items():
            lanes = self._concurrency * share // 16
            arguments = self._gateways, modes, str(lanes), str(self._folder / modes)
            self._processes[modes] = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", crowd.__file__, *arguments),
                stdin=PIPE,
                stdout=PIPE,
                start_new_session=True,
            )
            self._listening.append(asyncio.create_task(self._listen(modes)))
        while len(self._counts) < len(_SHARES):
            assert not any(task.done() for task in self._listening), "the players could not sign up"
            await asyncio.sleep(0.1)
        return self

    async def __aexit__(self, *exception):
        for process in self._processes.values():
            if process.returncode is None:
                process.kill()
        await asyncio.gather(*self._listening)

    async def _listen(self, modes):
        async for line in self._processes[modes].stdout:
            self._counts[modes] = counts = json.loads(line)
            self.longest_lag_s = max(self.longest_lag_s, counts["lag_s"])

    def count(self, figure):
        return sum(counts[figure] for counts in self._counts.values())

    async def stop(self):
        """Finish the live matches, and fill in `record` and `errors`."""
        for process in self._processes.values():
            process.stdin.write(b"finish\n")
        for modes, process in self._processes.items():
            await process.wait()
            record, errors = pickle.loads((self._folder / modes).read_bytes())
            self.record.moves += record.moves
            self.record.endings += record.endings
            self.record.settlements |= record.settlements
            self.errors |= errors
