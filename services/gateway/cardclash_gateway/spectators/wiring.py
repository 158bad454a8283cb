"""Puts spectating together, and starts its loops."""

from collections.abc import Callable

from cardclash_gateway.edge.limits import Limits
from cardclash_gateway.identity.directory import Directory
from cardclash_gateway.identity.revocations import Revocations
from cardclash_gateway.settings import GatewaySettings
from cardclash_gateway.spectators.handlers import CHECK_AGAIN_S, Spectators
from cardclash_gateway.spectators.lookups import Lookups
from cardclash_gateway.spectators.relay import Relay
from cardclash_gateway.spectators.viewers import Pacer
from cardclash_link.timing import BEAT_S
from cardclash_runtime.service.life_cycle import Service

# Of OVERLOAD_LAG_S, so that spectators give way before any new match is refused.
_BUSY_AT = 0.75


async def start_spectators(
    service: Service[GatewaySettings],
    directory: Directory,
    limits: Limits,
    revoked_sessions: Revocations,
    is_overloaded: Callable[[], bool],
) -> Spectators:
    def is_busy() -> bool:
        return service.lag_s > _BUSY_AT * service.settings.overload_lag_s or is_overloaded()

    lookups, pacer = Lookups(service.bus, directory), Pacer()
    relay = Relay(service.bus, service.id, lookups, pacer, service.spawn)
    spectators = Spectators(
        service.settings, relay, lookups, pacer, limits.new_spectators, revoked_sessions, is_busy
    )
    await relay.listen()
    for loop in (lookups.venues, lookups.checks, pacer, relay):
        service.spawn(loop.run())
    service.every(BEAT_S, spectators.beat)
    service.every(CHECK_AGAIN_S, spectators.check_again)
    return spectators
