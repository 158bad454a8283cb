"""Answers a player's call for its net results."""

from datetime import UTC, datetime, time

from cardclash_proto.bus.v1.calls_pb2 import Caller, ListSetAside
from cardclash_proto.v1 import care_pb2 as api
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.database.connections import Database
from cardclash_runtime.ids import unix_ms
from cardclash_wallet.ledger.model import player_account
from cardclash_wallet.results import model, store

_MAX_ENTRIES = 20_000


class Results:
    def __init__(self, db: Database) -> None:
        self._db = db

    def answer_on(self, calls: Calls) -> None:
        calls.answer(api.GetNetResultsRequest, self.net_results, carrier=ListSetAside)

    async def net_results(
        self, request: api.GetNetResultsRequest, caller: Caller
    ) -> api.GetNetResultsResponse:
        name, today = player_account(caller.player_id), await store.today(self._db)
        since = model.first_day_shown(today)
        days, known_from = await store.days_since(self._db, name, since, _MAX_ENTRIES)
        return api.GetNetResultsResponse(
            days=map(_as_message, model.by_day(days, today, known_from)),
            weeks=map(_as_message, model.by_week(days, today, known_from)),
        )


def _as_message(result: model.Result) -> api.NetResult:
    from_ms = unix_ms(datetime.combine(result.first_day, time(), UTC))
    return api.NetResult(
        from_ms=from_ms,
        matches=result.matches,
        fees=result.fees,
        net=result.net,
        entries=result.entries,
    )
