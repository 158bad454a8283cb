"""The restores in the record of staff calls."""

import json
from typing import NamedTuple

from cardclash_audit import listings
from cardclash_audit.connection import Admin
from cardclash_proto.v1 import admin_pb2 as api

_METHOD = "Restore"
_MAX_CALLS = 10_000


class Restore(NamedTuple):
    at_ms: int
    backup_at_ms: int
    lost: dict[str, int | None]


async def touching(admin: Admin, period: api.Period) -> list[Restore]:
    """Those that lost a part of the period, oldest first."""
    since = api.Period(from_ms=period.from_ms)
    request = api.ListAdminCallsRequest(period=since, changes_only=True, method=_METHOD)
    calls = await listings.first(
        _MAX_CALLS, admin, lambda stub: stub.ListAdminCalls, request, lambda page: page.calls
    )
    restores = [_restore(call) for call in reversed(calls) if call.method == _METHOD]
    return [restore for restore in restores if restore.backup_at_ms < period.to_ms]


def _restore(call: api.AdminCall) -> Restore:
    try:
        told = json.loads(call.request)
        return Restore(call.at_ms, int(told["backup_at_ms"]), dict(told["lost"]))
    except (ValueError, KeyError, TypeError):
        return Restore(call.at_ms, 0, {})  # An edited record still says that there was one.
