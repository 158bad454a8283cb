"""Entering a tournament, withdrawing from it, and calling it off."""

from contextlib import suppress
from functools import partial

from cardclash_engine.tournament.commands import CallOff
from cardclash_engine.tournament.decide import Refusal, check_entry
from cardclash_engine.tournament.events import CalledOff, CallOffReason
from cardclash_matchmaker.activities.model import Entrant
from cardclash_matchmaker.admission import store as admission_store
from cardclash_matchmaker.admission.availability import Availability
from cardclash_matchmaker.admission.handlers import Admission
from cardclash_matchmaker.admission.model import NotYetError, cooldown_refusal
from cardclash_matchmaker.admission.retries import patiently
from cardclash_matchmaker.brackets import model, store
from cardclash_matchmaker.brackets.entries import store as entry_store
from cardclash_matchmaker.brackets.model import Entry, Pool, Stage
from cardclash_matchmaker.decks.handlers import Decks
from cardclash_matchmaker.fees.model import fee_refusal
from cardclash_matchmaker.locks import lock_players
from cardclash_matchmaker.pair_cap.handlers import PairCap
from cardclash_matchmaker.tournaments.changes import Change, changing
from cardclash_matchmaker.tournaments.pools import PrizePools, seat
from cardclash_matchmaker.tournaments.reading import read
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.v1 import tournaments_pb2 as api
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.errors import ApiError, UnavailableError
from cardclash_runtime.ids import new_id


class Entries:
    def __init__(
        self,
        outbox: Outbox,
        pools: PrizePools,
        decks: Decks,
        admission: Admission,
        availability: Availability,
        cap: PairCap,
    ) -> None:
        self._outbox = outbox
        self._db = outbox.db
        self._pools = pools
        self._decks = decks
        self._admission = admission
        self._availability = availability
        self._cap = cap

    async def enter(
        self, request: api.EnterTournamentRequest, caller: Caller
    ) -> api.EnterTournamentResponse:
        entered = await patiently(partial(self._enter, request, caller))
        return api.EnterTournamentResponse(tournament=entered)

    async def _enter(self, request: api.EnterTournamentRequest, caller: Caller) -> api.Tournament:
        player_id, tournament_id = caller.player_id, request.tournament_id
        # Rows first: an entry that is seated in between is then found in the record.
        entry = model.being_paid(await entry_store.unanswered(self._db, tournament_id), player_id)
        seen = await read(self._db, tournament_id)
        if player_id in seen.tournament.entries and not seen.tournament.ending:
            return seen.brief(player_id)
        if not model.is_open(seen.tournament):
            raise model.closed(seen.tournament)
        if entry is None:
            format = model.format_of(seen.tournament.terms)
            deck = await self._decks.bring(player_id, format, request.deck_id)
            if refusal := self._availability.refusal(format):
                raise refusal
            # The entry itself would be refused too, but that answer is kept for ever.
            fees = {player_id: format.fee} if format.fee else {}
            cannot_pay = (await self._admission.check_funds(fees)).get(player_id)
            entry = await self._take_place(
                request, Entrant(player_id, caller.name, deck), cannot_pay
            )
        refusal = await self._pools.pay(entry) if entry else None
        seen = await read(self._db, tournament_id)
        if player_id in seen.tournament.entries:
            return seen.brief(player_id)
        if not model.is_open(seen.tournament):
            raise model.closed(seen.tournament)
        if refusal and refusal.reason != "ALREADY_ACTIVE":
            raise refusal
        if await entry_store.in_play_among(self._db, [player_id]):
            cause = "your entry would start this tournament, and you are still in another"
            raise ApiError("ALREADY_ACTIVE", cause)
        raise ApiError("TOURNAMENT_CLOSED", "your entry was withdrawn while it was being made")

    async def _take_place(
        self, request: api.EnterTournamentRequest, entrant: Entrant, cannot_pay: ApiError | None
    ) -> Entry | None:
        """The entry, if it is still to be paid for."""
        player_id = entrant.player_id
        async with self._outbox.transaction() as tx:
            await lock_players(tx.sql, player_id)
            async with changing(tx, request.tournament_id) as change:
                unanswered = await entry_store.unanswered(tx.sql, request.tournament_id)
                if player_id in change.tournament.entries or model.being_paid(
                    unanswered, player_id
                ):
                    return model.being_paid(unanswered, player_id)
                paying = [e.entrant.player_id for e in unanswered if e.stage is Stage.PAYING]
                await self._require_welcome(change, player_id, paying)
                if any(entry.entrant.player_id == player_id for entry in unanswered):
                    raise NotYetError("your last entry is still being handed back")
                if cannot_pay:
                    raise cannot_pay
                stake = change.tournament.terms.fee if change.listing.host_id else 0
                entry = Entry(
                    new_id(), change.listing.id, entrant, request.entropy, stake, change.now_ms
                )
                await entry_store.add(tx.sql, entry)
                if change.listing.pool != Pool.NONE:
                    return entry
                await seat(change, entry)
        return None

    async def _require_welcome(self, change: Change, player_id: str, paying: list[str]) -> None:
        sql, tournament = change.tx.sql, change.tournament
        if refused := check_entry(tournament, player_id):
            is_limit = refused in (Refusal.TOO_MANY_ENTRIES, Refusal.TOO_MANY_WITHDRAWALS)
            raise ApiError("LIMIT_REACHED", refused) if is_limit else model.closed(tournament)
        if change.listing.pool == Pool.WANTED:
            raise NotYetError("the tournament's pool is still being opened")
        if len(tournament.entries) + len(paying) >= tournament.terms.size:
            raise NotYetError("the last places are being paid for")
        standing = (await admission_store.standings(sql, [player_id]))[player_id]
        entered = len(await entry_store.live_of(sql, player_id))
        if refusal := cooldown_refusal(standing) or model.limit_refusal(
            entered, model.MAX_ENTERED, "tournaments can be entered at once"
        ):
            raise refusal
        if not (host_id := change.listing.host_id):
            return
        others, fee = [*tournament.entries, *paying], tournament.terms.fee
        if await entry_store.any_block(sql, player_id, [host_id, *others]):
            raise ApiError("BLOCKED", "there is a block between you and the host or an entrant")
        if refusal := fee_refusal(await self._availability.fees.offer(sql), fee, may_be_free=True):
            raise refusal
        if fee and self._cap.is_set:
            # What a lobby's match passes is only counted when it ends.
            if standing.activity and standing.activity.lobby_id:
                raise ApiError(
                    "ALREADY_ACTIVE", "enter once you are out of your lobby or its match"
                )
            await store.lock_all_tournaments(sql)
            await self._cap.require_room(sql, fee, [player_id], others)

    async def withdraw(
        self, request: api.WithdrawFromTournamentRequest, caller: Caller
    ) -> api.WithdrawFromTournamentResponse:
        player_id = caller.player_id
        async with self._outbox.transaction() as tx, changing(tx, request.tournament_id) as change:
            part = change.record.parts.get(player_id)
            if part and change.tournament.pairings and not request.forfeit:
                raise model.closed(change.tournament)
            if part and part.match_id:
                raise ApiError("MATCH_LIVE", "you are in a match; leave that to give up")
            await change.take_out(player_id)
        await self._refund(change)
        return api.WithdrawFromTournamentResponse(tournament=change.brief(player_id))

    async def cancel(
        self, request: api.CancelTournamentRequest, caller: Caller
    ) -> api.CancelTournamentResponse:
        async with self._outbox.transaction() as tx, changing(tx, request.tournament_id) as change:
            if change.listing.host_id != caller.player_id:
                raise ApiError("NOT_HOST", "only its host can call a tournament off")
            if model.is_running(change.tournament):
                raise model.closed(change.tournament)
            change.decide(CallOff(CallOffReason.HOST))
        return api.CancelTournamentResponse(tournament=await self._called_off(change, caller))

    async def call_off(
        self, request: api.CallOffTournamentRequest, caller: Caller
    ) -> api.CallOffTournamentResponse:
        async with self._outbox.transaction() as tx, changing(tx, request.tournament_id) as change:
            change.decide(CallOff(CallOffReason.OPERATOR))
        return api.CallOffTournamentResponse(tournament=await self._called_off(change, caller))

    async def _called_off(self, change: Change, caller: Caller) -> api.Tournament:
        if not isinstance(change.tournament.ending, CalledOff):
            raise model.closed(change.tournament)
        await self._refund(change)
        return (await read(self._db, change.listing.id)).brief(caller.player_id)

    async def _refund(self, change: Change) -> None:
        """So that the coins are back by the answer, as a rule. If not, the director sees to it."""
        with suppress(UnavailableError):
            await self._pools.catch_up(change)
