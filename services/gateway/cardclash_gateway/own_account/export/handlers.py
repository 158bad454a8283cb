"""Puts a player's export together from the four services' parts."""

import json
from datetime import UTC, datetime

from cardclash_gateway import metrics
from cardclash_gateway.edge.clients import Client
from cardclash_gateway.edge.limits import Limits
from cardclash_gateway.own_account.export.store import HOLDINGS
from cardclash_proto.bus.v1.calls_pb2 import ListSetAside
from cardclash_proto.bus.v1.personal_pb2 import GetPersonalData, PersonalData
from cardclash_proto.v1.own_account_pb2 import ExportMyDataRequest, ExportMyDataResponse
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.bus.subjects import ServiceName
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import unknown_page_token
from cardclash_runtime.service.personal import Holdings

_ORDER: tuple[ServiceName, ...] = ("gateway", "matchmaker", "wallet", "match")


class Exports:
    def __init__(self, db: Database, bus: Bus, limits: Limits) -> None:
        self._own = Holdings(db, HOLDINGS)
        self._bus = bus
        self._limits = limits

    async def page(self, request: ExportMyDataRequest, client: Client) -> ExportMyDataResponse:
        caller = client.as_caller()
        self._limits.export_pages.spend(caller.player_id)
        name, _, place = (request.page_token or _ORDER[0]).partition(".")
        if name not in _ORDER:
            raise unknown_page_token()
        service, *later = _ORDER[_ORDER.index(name) :]
        wanted = GetPersonalData(place=place)
        if service == "gateway":
            found = await self._own.page(wanted, caller)
        else:
            found = await self._bus.call(
                service, wanted, PersonalData, caller, carrier=ListSetAside
            )
        page = ExportMyDataResponse(lines=found.lines)
        if not request.page_token:
            page.lines = _heading(caller.player_id) + found.lines
        if found.next_place or later:
            page.next_page_token = f"{service}.{found.next_place}" if found.next_place else later[0]
        else:
            page.lines += json.dumps({"record": "end"}) + "\n"
            metrics.ACCOUNT_ACTIONS.labels("export").inc()
        return page


def _heading(player_id: str) -> str:
    at = datetime.now(UTC).isoformat()
    fields = {"format": "cardclash-player-data", "version": 1, "player_id": player_id, "at": at}
    return json.dumps({"record": "export", **fields}) + "\n"
