"""Reads the fees on offer, and answers the calls that ask for them or change them."""

from collections.abc import Sequence

import structlog

from cardclash_matchmaker.fees import model, store
from cardclash_matchmaker.fees.model import Offer
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.v1 import fees_pb2 as api
from cardclash_runtime.database.connections import Database, Sql

log = structlog.get_logger()


class Fees:
    def __init__(self, db: Database, setting: Sequence[int]) -> None:
        self._db = db
        self._setting = setting

    async def offer(self, sql: Sql) -> Offer:
        """Never cached, so that a change holds on every replica once it has been answered."""
        return model.in_force(self._setting, await store.operators_fees(sql))

    async def get(self, request: api.GetFeesRequest, caller: Caller) -> api.GetFeesResponse:
        return api.GetFeesResponse(offer=await self._as_message())

    async def set(self, request: api.SetFeesRequest, caller: Caller) -> api.SetFeesResponse:
        fees = sorted(request.fees)
        if refusal := model.change_refusal(fees, request.use_setting):
            raise refusal
        await (store.save(self._db, fees) if fees else store.clear(self._db))
        log.info("fees changed", fees=fees or "the setting's")
        return api.SetFeesResponse(offer=await self._as_message())

    async def _as_message(self) -> api.FeeOffer:
        offer = await self.offer(self._db)
        return api.FeeOffer(fees=offer.fees, set_by_operator=offer.set_by_operator)
