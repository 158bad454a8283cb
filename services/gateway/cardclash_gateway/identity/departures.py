"""Tells the matchmaker who has logged out or been suspended, so that nothing waits for them.

Neither may fail because the matchmaker is away, so what it has not heard is told again.
"""

import asyncio

import structlog

from cardclash_proto.bus.v1.calls_pb2 import Departure, GetStanding, Standing
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.errors import ApiError, UnavailableError

_TIMEOUT_S = 1.0
_MAX_UNTOLD = 10_000
_TOLD_AT_ONCE = 100

log = structlog.get_logger()


class Departures:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._untold: dict[tuple[str, Departure.ValueType], None] = {}  # a set, oldest first

    async def tell(self, player_id: str, departure: Departure.ValueType) -> None:
        request = GetStanding(player_id=player_id, departure=departure)
        try:
            await self._bus.call("matchmaker", request, Standing, timeout_s=_TIMEOUT_S)
        except UnavailableError:
            # Beyond that, a lobby is left to expire.
            if len(self._untold) < _MAX_UNTOLD:
                self._untold[player_id, departure] = None
        except ApiError as error:
            log.error("the matchmaker refused a departure", reason=error.reason)

    async def tell_again(self) -> None:
        oldest = list(self._untold)[:_TOLD_AT_ONCE]
        for untold in oldest:
            del self._untold[untold]
        await asyncio.gather(*(self.tell(*untold) for untold in oldest))
