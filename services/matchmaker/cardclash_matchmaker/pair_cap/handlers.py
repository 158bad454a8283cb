"""Holds lobbies and hosted tournaments to the cap.

A lobby needs no lock and no reservation. A player has one activity at a time, and the transaction
that frees it from a match also counts that match. So its members have no match left uncounted.
An entry ties nobody up, so until its tournament has ended it counts as if its fee had passed.
"""

from collections.abc import Sequence

import structlog

from cardclash_matchmaker import metrics
from cardclash_matchmaker.brackets.entries import store as entry_store
from cardclash_matchmaker.pair_cap import model, store
from cardclash_matchmaker.social.model import Pair, opponents
from cardclash_proto.v1.common_pb2 import MATCH_KIND_FRIENDS
from cardclash_proto.v1.history_pb2 import MatchSummary
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.errors import ApiError

log = structlog.get_logger()


def passed_between_friends(summary: MatchSummary) -> dict[Pair, int]:
    if summary.kind != MATCH_KIND_FRIENDS:
        return {}
    seats = zip(summary.players, summary.ending.seats, strict=True)
    return model.passed(summary.format.fee, {player.id: seat.coins for player, seat in seats})


class PairCap:
    def __init__(self, coins_per_day: int | None) -> None:
        self._cap = coins_per_day
        self.is_set = coins_per_day is not None

    async def refusal(
        self, sql: Sql, fee: int, team: Sequence[str], other_team: Sequence[str]
    ) -> ApiError | None:
        if self._cap is None or not fee:
            return None
        pairs = opponents(team, other_team)
        today, held = await store.nets_today(sql, pairs), await entry_store.stakes(sql, pairs)
        nets = [abs(today.get(pair, 0)) + held.get(pair, 0) for pair in pairs]
        if refusal := model.refusal(self._cap, model.stake(fee, len(team)), nets):
            metrics.PAIR_CAP_REFUSALS.inc()
            log.info("pair cap reached", players=[*team, *other_team], fee=fee)
        return refusal

    async def require_room(
        self, sql: Sql, fee: int, team: Sequence[str], other_team: Sequence[str]
    ) -> None:
        if refusal := await self.refusal(sql, fee, team, other_team):
            raise refusal
