"""The load: `cardclash bench`'s players, in every mode of both games."""

import asyncio
from contextlib import AsyncExitStack

from cardclash import Mode
from cardclash_bench import Crowd, Load, Record

_THINK_S = (0, 0.2)
_PATIENCE_S = 180
# Clash Cardz takes several times as many moves, and would leave no time for anything else.
_CLASH_CARDZ_SHARE = 8


class Players(AsyncExitStack):
    def __init__(self, gateways, concurrency):
        super().__init__()
        self.record = Record()
        cardz = concurrency // _CLASH_CARDZ_SHARE
        shares = {
            (Mode.REVEALED, Mode.BLIND): concurrency - cardz,
            (Mode.ONE_VS_ONE, Mode.TWO_VS_TWO): cardz,
        }
        self._crowds = [
            Crowd(gateways, Load(n, modes, _THINK_S, patience_s=_PATIENCE_S), record=self.record)
            for modes, n in shares.items()
        ]

    async def start(self):
        for crowd in self._crowds:
            await self.enter_async_context(crowd)
        for crowd in self._crowds:
            crowd.start()

    async def finished(self):
        await asyncio.gather(*(crowd.finished() for crowd in self._crowds))

    async def stop(self):
        await asyncio.gather(*(crowd.stop() for crowd in self._crowds))

    def count(self, figure):
        """The sum of one of a Tally's figures."""
        return sum(getattr(crowd.tally, figure) for crowd in self._crowds)

    @property
    def errors(self):
        return {k: text for c in self._crowds for k, text in c.tally.error_messages.items()}
