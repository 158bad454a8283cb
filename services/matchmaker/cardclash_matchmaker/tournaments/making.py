"""Makes tournaments: a host's, an operator's, and the next of each repeat."""

import secrets
from contextlib import suppress
from dataclasses import replace

from google.protobuf.message import Message

from cardclash_engine.randomness import SEED_BYTES
from cardclash_engine.tournament.events import Created, Terms
from cardclash_matchmaker.admission.availability import Availability
from cardclash_matchmaker.admission.retries import digest, request_id_reused
from cardclash_matchmaker.brackets import model, store
from cardclash_matchmaker.brackets.model import Listing, Pool, Repeat
from cardclash_matchmaker.catalog import named_format
from cardclash_matchmaker.fees.model import fee_refusal
from cardclash_matchmaker.locks import lock_players
from cardclash_matchmaker.pair_cap.handlers import PairCap
from cardclash_matchmaker.tournaments import changes
from cardclash_matchmaker.tournaments.pools import PrizePools
from cardclash_matchmaker.tournaments.reading import read
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.v1 import tournaments_pb2 as api
from cardclash_runtime.bus.outbox import Outbox, Transaction
from cardclash_runtime.database.clock import database_now_ms
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.errors import ApiError, UnavailableError
from cardclash_runtime.ids import first_id_at, new_id
from cardclash_runtime.text import tidy_name


class Making:
    def __init__(
        self,
        outbox: Outbox,
        pools: PrizePools,
        availability: Availability,
        cap: PairCap,
        countdown_s: float,
    ) -> None:
        self._outbox = outbox
        self._pools = pools
        self._availability = availability
        self._cap = cap
        self._countdown_ms = round(1000 * countdown_s)

    async def host(
        self, request: api.HostTournamentRequest, caller: Caller
    ) -> api.HostTournamentResponse:
        host_id = caller.player_id
        listing = replace(
            _asked(request.terms, request.request_id, request, caller), host_id=host_id
        )
        async with self._outbox.transaction() as tx:
            await lock_players(tx.sql, host_id)
            if (made := await _made_before(tx.sql, listing)) is None:
                now_ms = await database_now_ms(tx.sql)
                starts_at_ms = request.starts_at_ms or now_ms + model.HOSTED_START_MS
                terms = self._terms(listing, request.terms, starts_at_ms)
                if refusal := await self._hosting_refusal(tx.sql, host_id, terms, now_ms):
                    raise refusal
                made = await _create(tx, listing, terms, now_ms)
        return api.HostTournamentResponse(tournament=await self._opened(made, caller))

    async def _hosting_refusal(
        self, sql: Sql, host_id: str, terms: Terms, now_ms: int
    ) -> ApiError | None:
        live, recent = await store.hosted_by(sql, host_id, first_id_at(now_ms - model.DAY_MS))
        return (
            model.terms_refusal(terms, True, now_ms)
            or fee_refusal(await self._availability.fees.offer(sql), terms.fee, may_be_free=True)
            or self._availability.refusal(model.format_of(terms))
            or model.limit_refusal(live, model.MAX_HOSTED_AT_ONCE, "tournaments of yours can be on")
            or model.limit_refusal(
                recent, model.MAX_HOSTED_A_DAY, "tournaments can be hosted a day"
            )
            or await self._cap.refusal(sql, terms.fee, [host_id], [])
        )

    async def schedule(
        self, request: api.ScheduleTournamentRequest, caller: Caller
    ) -> api.ScheduleTournamentResponse:
        listing = _asked(request.terms, request.request_id, request, caller)
        terms = self._terms(listing, request.terms, request.starts_at_ms)
        async with self._outbox.transaction() as tx:
            await store.lock_all_tournaments(tx.sql)
            if (made := await _made_before(tx.sql, listing)) is None:
                now_ms, waiting = await database_now_ms(tx.sql), await store.scheduled(tx.sql)
                if refusal := model.terms_refusal(terms, False, now_ms) or model.limit_refusal(
                    waiting, model.MAX_SCHEDULED, "tournaments can be scheduled at once"
                ):
                    raise refusal
                if request.every_s:
                    listing = replace(
                        listing, repeat_id=await _add_repeat(tx.sql, listing, request)
                    )
                made = await _create(tx, listing, terms, now_ms)
        return api.ScheduleTournamentResponse(tournament=await self._opened(made, caller))

    async def _opened(self, listing: Listing, caller: Caller) -> api.Tournament:
        """So that it takes entries by the answer, as a rule. If not, the director sees to it."""
        seen = await read(self._outbox.db, listing.id)
        if seen.listing.pool == Pool.WANTED and not seen.tournament.ending:
            with suppress(UnavailableError):
                await self._pools.open(seen.tournament.terms)
                seen = await read(self._outbox.db, listing.id)
        return seen.brief(caller.player_id)

    async def continue_repeats(self) -> None:
        """The row's lock, and moving it on in the same transaction, make each one once."""
        async with self._outbox.transaction() as tx:
            for repeat in await store.lock_due_repeats(tx.sql):
                now_ms, asked = await database_now_ms(tx.sql), _terms_of(repeat)
                starts_at_ms = model.next_start_ms(repeat, now_ms)
                listing = Listing(new_id(), asked.name, repeat_id=repeat.id)
                await _create(tx, listing, self._terms(listing, asked, starts_at_ms), now_ms)
                await store.move_repeat(tx.sql, repeat.id, starts_at_ms)

    async def list_repeats(
        self, request: api.ListTournamentRepeatsRequest, caller: Caller
    ) -> api.ListTournamentRepeatsResponse:
        answer = api.ListTournamentRepeatsResponse()
        for repeat in await store.repeats(self._outbox.db):
            answer.repeats.add(
                id=repeat.id,
                terms=_terms_of(repeat),
                every_s=repeat.every_ms // 1000,
                next_starts_at_ms=repeat.last_start_ms + repeat.every_ms,
            )
        return answer

    async def stop_repeat(
        self, request: api.StopTournamentRepeatRequest, caller: Caller
    ) -> api.StopTournamentRepeatResponse:
        if not await store.stop_repeat(self._outbox.db, request.repeat_id):
            raise ApiError("NO_SUCH_TOURNAMENT", "no repeat has that id")
        return api.StopTournamentRepeatResponse()

    def _terms(self, listing: Listing, asked: api.TournamentTerms, starts_at_ms: int) -> Terms:
        format = named_format(asked.format)
        return Terms(
            tournament_id=listing.id,
            game=format.game,
            mode=format.mode,
            fee=format.fee,
            house_coins=asked.house_coins,
            split=tuple(asked.split) or model.DEFAULT_SPLIT,
            size=asked.size,
            starts_at_ms=starts_at_ms,
            countdown_ms=self._countdown_ms,
        )


def _asked(
    terms: api.TournamentTerms, request_id: str, request: Message, caller: Caller
) -> Listing:
    name = tidy_name(terms.name, "a tournament's name")
    key = f"{caller.player_id} {request_id}" if request_id else None
    return Listing(new_id(), name, request_key=key, request_digest=digest(request))


async def _made_before(sql: Sql, asked: Listing) -> Listing | None:
    made = await store.made_for(sql, asked.request_key) if asked.request_key else None
    if made and made.request_digest != asked.request_digest:
        raise request_id_reused()
    return made


async def _create(tx: Transaction, listing: Listing, terms: Terms, now_ms: int) -> Listing:
    return await changes.create(
        tx, listing, Created(terms, secrets.token_bytes(SEED_BYTES)), now_ms
    )


async def _add_repeat(sql: Sql, first: Listing, request: api.ScheduleTournamentRequest) -> str:
    every_ms, terms = 1000 * request.every_s, request.terms
    if refusal := model.repeat_refusal(every_ms, len(await store.repeats(sql))):
        raise refusal
    terms.name, terms.split[:] = first.name, tuple(terms.split) or model.DEFAULT_SPLIT
    repeat = Repeat(new_id(), terms.SerializeToString(), every_ms, request.starts_at_ms)
    await store.add_repeat(sql, repeat)
    return repeat.id


def _terms_of(repeat: Repeat) -> api.TournamentTerms:
    return api.TournamentTerms.FromString(repeat.terms)
