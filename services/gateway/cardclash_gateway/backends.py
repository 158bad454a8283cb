"""Whether this gateway hears the other services. On a NATS node that is cut off it hears none."""

import asyncio

from cardclash_proto.bus.v1.calls_pb2 import ListSetAside, SetAsideList
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.errors import ApiError, cause_of
from cardclash_runtime.service.health import POLL_S, Health

_TIMEOUT_S = 2


async def watch_backends(bus: Bus, health: Health, interval_s: float) -> None:
    health.expect("backends")
    while True:
        trouble = await _why_none_answers(bus)
        health.report("backends", trouble)
        await asyncio.sleep(POLL_S if trouble else interval_s)


async def _why_none_answers(bus: Bus) -> str:
    """One answer will do: a service that is down has an alert of its own."""
    causes = []
    for backend in ("wallet", "matchmaker", "match"):
        try:
            # A call that each has, in every release, and that changes nothing.
            await bus.call(backend, ListSetAside(), SetAsideList, timeout_s=_TIMEOUT_S)
        except ApiError as error:
            if error.__cause__:  # or else it is the backend's own answer
                causes.append(f"{backend}: {cause_of(error)}")
                continue
        return ""
    return "; ".join(causes)
