"""Whether a player may begin an activity: is it free, can it pay, and must it wait?"""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence

from cardclash_matchmaker.admission import model, store
from cardclash_matchmaker.admission.availability import Availability
from cardclash_matchmaker.admission.model import Applicant, Standing
from cardclash_matchmaker.admission.retries import raced
from cardclash_matchmaker.fees.model import fee_refusal
from cardclash_proto.bus.v1.calls_pb2 import CheckFunds, FundsChecked
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError, UnavailableError, from_proto, reason_name

# Within a request's patience.
_ASK_TIMEOUT_S = 1.5


class Admission:
    """`close_ended` takes match ids and a timeout, and returns whether it has freed anyone."""

    def __init__(
        self,
        db: Database,
        bus: Bus,
        availability: Availability,
        close_ended: Callable[[Collection[str], float], Awaitable[bool]],
    ) -> None:
        self._db = db
        self._bus = bus
        self._availability = availability
        self._close_ended = close_ended

    async def require(self, applicant: Applicant) -> None:
        [refusal] = await self.check([applicant])
        if refusal:
            raise refusal

    async def check(self, applicants: Sequence[Applicant]) -> list[ApiError | None]:
        """Why not, for each. This reserves nothing: the activity's key and the pot decide."""
        standings, endings_known = await self._standings([a.player_id for a in applicants])
        offer = await self._availability.fees.offer(self._db)
        refusals = [
            fee_refusal(offer, applicant.format.fee, may_be_free=not applicant.for_quick_match)
            or model.player_refusal(applicant, standings[applicant.player_id], endings_known)
            or self._availability.refusal(applicant.format)
            for applicant in applicants
        ]
        paying = {n: a for n, a in enumerate(applicants) if a.format.fee and not refusals[n]}
        fees = {applicant.player_id: applicant.format.fee for applicant in paying.values()}
        cannot_pay = await self.check_funds(fees)
        for n, applicant in paying.items():
            # A player who asks twice at once, for different fees, has had only one checked.
            checked = fees[applicant.player_id] == applicant.format.fee
            refusals[n] = cannot_pay.get(applicant.player_id) if checked else raced()
        return refusals

    async def _standings(self, player_ids: list[str]) -> tuple[dict[str, Standing], bool]:
        """And whether the matches in them are known not to have ended."""
        standings = await store.standings(self._db, player_ids)
        match_ids = {s.activity.match_id for s in standings.values() if s.activity}
        try:
            # A player hears of an ending before we do, and may queue again at once.
            if await self._close_ended(list(filter(None, match_ids)), _ASK_TIMEOUT_S):
                standings = await store.standings(self._db, player_ids)
        except UnavailableError:
            return standings, False
        return standings, True

    async def check_funds(self, fees: Mapping[str, int]) -> dict[str, ApiError]:
        if not fees:
            return {}
        try:
            funds = await self._bus.call(
                "wallet", CheckFunds(fees=fees), FundsChecked, timeout_s=_ASK_TIMEOUT_S, hedged=True
            )
        except UnavailableError as error:
            return dict.fromkeys(fees, error)
        refusals = {p: model.funds_refusal(reason_name(n)) for p, n in funds.refusals.items()}
        return refusals | {p: from_proto(stop) for p, stop in funds.stops.items()}
