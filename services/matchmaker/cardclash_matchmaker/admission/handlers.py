"""Whether a player may begin an activity: is it free, can it pay, and must it wait?"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from psycopg.errors import UniqueViolation

from cardclash_matchmaker.admission.gate import Gate
from cardclash_proto.bus.v1.calls_pb2 import CheckFunds, Fates, FundsChecked, GetFates
from cardclash_proto.bus.v1.events_pb2 import MatchEnded
from cardclash_proto.v1.common_pb2 import Format
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.database.connections import Database, Row
from cardclash_runtime.errors import ApiError, UnavailableError, reason_name

# Within the gateway's own deadline for the call.
_PATIENCE_S = 2.0
_LOOK_AGAIN_S = 0.05
_ASK_TIMEOUT_S = 1.5

_FUNDS = {
    "INSUFFICIENT_FUNDS": "your balance does not cover the fee",
    "LOSS_LIMIT_REACHED": "losing this fee would pass your daily loss limit",
}

T = TypeVar("T")


class NotYetError(UnavailableError):
    """A grant or payout is on its way, or another request got in first: look again shortly."""


async def patiently(attempt: Callable[[], Awaitable[T]]) -> T:
    loop = asyncio.get_running_loop()
    until_s = loop.time() + _PATIENCE_S
    while True:
        try:
            return await attempt()
        except (NotYetError, UniqueViolation) as error:
            if loop.time() > until_s:
                raise error if isinstance(error, NotYetError) else raced() from None
        await asyncio.sleep(_LOOK_AGAIN_S)


def raced() -> NotYetError:
    return NotYetError("another of your requests is being handled")


class Applicant(NamedTuple):
    player_id: str
    format: Format
    for_quick_match: bool = False


class Admission:
    def __init__(
        self,
        db: Database,
        bus: Bus,
        gate: Gate,
        release: Callable[[list[MatchEnded]], Awaitable[None]],
    ) -> None:
        self._db = db
        self._bus = bus
        self._gate = gate
        self._release = release

    async def require(self, applicant: Applicant) -> None:
        if error := (await self.check([applicant]))[0]:
            raise error

    async def check(self, applicants: Sequence[Applicant]) -> list[ApiError | None]:
        """Why not, for each. This reserves nothing: the activity's key and the pot decide."""
        players = [applicant.player_id for applicant in applicants]
        standing = await self._standing(players)
        paired = {row["match_id"] for row in standing.values() if row["match_id"]}
        fates_known = True
        try:
            if paired and await self._release_ended(paired):
                standing = await self._standing(players)
        except UnavailableError:
            fates_known = False
        errors = [
            _busy(standing[a.player_id], fates_known)
            or (_cooling(standing[a.player_id]) if a.for_quick_match else None)
            or self._gate.refusal(a.format)
            for a in applicants
        ]
        paying = [n for n, a in enumerate(applicants) if a.format.fee and not errors[n]]
        fees = {players[n]: applicants[n].format.fee for n in paying}
        funds = await self.check_funds(fees)
        for n in paying:
            # A player who asks twice at once, for different fees, has had only one checked.
            checked = fees[players[n]] == applicants[n].format.fee
            errors[n] = funds.get(players[n]) if checked else raced()
        return errors

    async def _standing(self, players: list[str]) -> dict[str, Row]:
        rows = await self._db.fetch(
            """
            SELECT p.id, a.ticket_id, a.lobby_id, a.match_id, (
                SELECT extract(epoch FROM max(cooldown_ends_at) - now())::float
                FROM matchmaker.early_exits WHERE player_id = p.id
            ) AS cooldown_s
            FROM unnest($1::uuid[]) p (id)
            LEFT JOIN LATERAL (SELECT * FROM matchmaker.activities WHERE player_id = p.id LIMIT 1) a
                ON true""",
            players,
        )
        return {row["id"]: row for row in rows}

    async def _release_ended(self, match_ids: set[str]) -> bool:
        """A player hears of an ending before we do, and may queue again at once."""
        request = GetFates(match_ids=match_ids)
        fates = await self._bus.call("match", request, Fates, timeout_s=_ASK_TIMEOUT_S)
        if fates.ended:
            await self._release(list(fates.ended))
        return bool(fates.ended)

    async def check_funds(self, fees: Mapping[str, int]) -> dict[str, ApiError]:
        if not fees:
            return {}
        try:
            request = CheckFunds(fees=fees)
            funds = await self._bus.call("wallet", request, FundsChecked, timeout_s=_ASK_TIMEOUT_S)
        except UnavailableError as error:
            return dict.fromkeys(fees, error)
        return {player: _funds_error(reason_name(n)) for player, n in funds.refusals.items()}


def _funds_error(reason: str) -> ApiError:
    if reason in _FUNDS:
        return ApiError(reason, _FUNDS[reason])
    return NotYetError("your grant or your last match's payout is still on its way")


def _busy(standing: Row, fates_known: bool) -> ApiError | None:
    if standing["match_id"] and not fates_known:
        return UnavailableError("we cannot tell yet whether your last match has ended")
    for column, doing in (
        ("match_id", "in a match"),
        ("lobby_id", "in a lobby"),
        ("ticket_id", "queued"),
    ):
        if standing[column]:
            return ApiError("ALREADY_ACTIVE", f"you are already {doing}")
    return None


def _cooling(standing: Row) -> ApiError | None:
    wait_s = standing["cooldown_s"] or 0
    if wait_s <= 0:
        return None
    return ApiError("COOLDOWN", "you left matches before their first reveal, so must wait", wait_s)
