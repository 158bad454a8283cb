"""The ways into a lobby: hosting one, joining by code, and a rematch."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeAlias

from cardclash_matchmaker.activities import store as activities
from cardclash_matchmaker.activities.model import Entrant
from cardclash_matchmaker.admission.handlers import Admission
from cardclash_matchmaker.admission.model import Applicant, NotYetError
from cardclash_matchmaker.admission.retries import digest, patiently, raced, request_id_reused
from cardclash_matchmaker.catalog import named_format
from cardclash_matchmaker.decks.handlers import Decks
from cardclash_matchmaker.formats import Format
from cardclash_matchmaker.lobbies import changes, codes, model, store
from cardclash_matchmaker.lobbies.messages import as_message
from cardclash_matchmaker.lobbies.model import Lobby, Member, Played
from cardclash_matchmaker.lobbies.starter import LobbyStarter
from cardclash_matchmaker.locks import lock_players
from cardclash_matchmaker.pair_cap.handlers import PairCap
from cardclash_matchmaker.settings import MatchmakerSettings
from cardclash_matchmaker.social.handlers import any_block_among, require_unblocked
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.v1 import lobby_pb2 as api
from cardclash_proto.v1.history_pb2 import MatchSummary
from cardclash_runtime.bus import match_status
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.bus.outbox import Outbox, Transaction
from cardclash_runtime.errors import ApiError, UnavailableError, no_such_match
from cardclash_runtime.ids import new_id, now_ms
from cardclash_runtime.tracing.calls import current_key
from cardclash_runtime.tracing.spans import with_key

GuestRequest: TypeAlias = api.JoinLobbyRequest | api.RematchRequest
Request: TypeAlias = api.CreateLobbyRequest | GuestRequest


class LobbyEntry:
    def __init__(
        self,
        outbox: Outbox,
        bus: Bus,
        settings: MatchmakerSettings,
        decks: Decks,
        admission: Admission,
        starter: LobbyStarter,
        cap: PairCap,
    ) -> None:
        self._outbox = outbox
        self._bus = bus
        self._settings = settings
        self._decks = decks
        self._admission = admission
        self._starter = starter
        self._cap = cap

    async def create(
        self, request: api.CreateLobbyRequest, caller: Caller
    ) -> api.CreateLobbyResponse:
        async def host() -> Lobby:
            return await self._host(request, caller, named_format(request.format))

        return api.CreateLobbyResponse(lobby=await self._once(request, caller, host))

    async def preview(
        self, request: api.PreviewLobbyRequest, caller: Caller
    ) -> api.PreviewLobbyResponse:
        async with self._outbox.transaction() as tx:
            lobby = await _find(tx, request.code, caller)
        return api.PreviewLobbyResponse(lobby=as_message(lobby, caller.player_id))

    async def join(self, request: api.JoinLobbyRequest, caller: Caller) -> api.JoinLobbyResponse:
        lobby = await self._once(request, caller, lambda: self._join(request, caller, request.code))
        return api.JoinLobbyResponse(lobby=lobby)

    async def rematch(self, request: api.RematchRequest, caller: Caller) -> api.RematchResponse:
        async def host_or_join() -> Lobby:
            summary = await self._ended(request.match_id, caller)
            played = _played(summary)
            if refusal := (
                model.rematch_refusal(played, caller.player_id, now_ms())
                or model.fee_refusal(summary.format.fee, _confirmed_fee(request))
            ):
                raise refusal
            if code := await store.code_of_open_rematch(self._outbox.db, summary.id):
                return await self._join(request, caller, code)
            format = named_format(summary.format)
            return await self._host(request, caller, format, summary.id, played.player_ids)

        return api.RematchResponse(lobby=await self._once(request, caller, host_or_join))

    async def _once(
        self, request: Request, caller: Caller, enter: Callable[[], Awaitable[Lobby]]
    ) -> api.Lobby:
        async def earlier() -> Lobby | None:
            entry = await store.earlier_entry(self._outbox.db, caller.player_id, request.request_id)
            if entry and entry.request_digest != digest(request):
                raise request_id_reused()
            return entry.lobby if entry else None

        async def attempt() -> Lobby:
            if lobby := await earlier():
                return lobby
            try:
                return await enter()
            except ApiError:
                # The refusal may be the doing of this same request, on another replica.
                if lobby := await earlier():
                    return lobby
                raise

        request.request_id = request.request_id or new_id()
        return as_message(await patiently(attempt), caller.player_id)

    async def _admit(self, request: Request, caller: Caller, format: Format) -> Entrant:
        deck = await self._decks.bring(caller.player_id, format, request.deck_id)
        await self._admission.require(Applicant(caller.player_id, format))
        return Entrant(caller.player_id, caller.name, deck)

    async def _host(
        self,
        request: Request,
        caller: Caller,
        format: Format,
        rematch_of: str | None = None,
        former_players: Sequence[str] = (),
    ) -> Lobby:
        entrant = await self._admit(request, caller, format)
        code, life_s = codes.new_code(), self._settings.lobby_life_s
        empty = Lobby(
            id=with_key(new_id(), current_key()),
            code=code,
            link=f"{self._settings.public_url.rstrip('/')}/join/{code}",
            format=format,
            expires_at_ms=now_ms() + round(life_s * 1000),
            teammate_id=model.teammate_in(former_players, caller.player_id),
            rematch_of=rematch_of,
            invited_ids=tuple(former_players),
        )
        async with self._outbox.transaction() as tx:
            await lock_players(tx.sql, caller.player_id, *former_players)
            if rematch_of:
                await _require_all_can_be_asked(tx, rematch_of, former_players, caller)
                teams = former_players[0::2], former_players[1::2]
                await self._cap.require_room(tx.sql, format.fee, *teams)
            # A code or a rematch that is taken breaks a unique index, and we try again.
            await store.add(tx.sql, empty, life_s)
            lobby = await _enter(tx, empty, request, entrant, caller.connected)
            for player_id in former_players:
                await changes.invite(tx, lobby, player_id)
        return lobby

    async def _join(self, request: GuestRequest, caller: Caller, code: str) -> Lobby:
        # Two transactions, so that the lobby is not locked while other services are asked.
        async with self._outbox.transaction() as tx:
            seen = await _find(tx, code, caller)
        if refusal := model.guest_refusal(seen, caller.player_id, _confirmed_fee(request)):
            raise refusal
        entrant = await self._admit(request, caller, seen.format)
        await self._require_host_can_pay(seen)
        async with self._outbox.transaction() as tx:
            await lock_players(tx.sql, caller.player_id)
            lobby = await _find(tx, code, caller)
            lobby = await _enter(tx, lobby, request, entrant, caller.connected)
            return await self._starter.start_or_refuse(tx, lobby)

    async def _require_host_can_pay(self, seen: Lobby) -> None:
        fees = {seen.host_id: seen.format.fee} if seen.format.fee else {}
        if (error := (await self._admission.check_funds(fees)).get(seen.host_id)) is None:
            return
        async with self._outbox.transaction() as tx:
            lobby = await changes.lock(tx, seen.id)
            # If it has just started, the host's coins are in its pot.
            if refusal := model.closed_refusal(lobby):
                raise refusal
            if isinstance(error, NotYetError):
                raise NotYetError("the host's last match is still being settled")
            if isinstance(error, UnavailableError):
                raise error
            closed = model.close(lobby, "OTHER_CANNOT_PAY")
            await changes.apply(tx, lobby, closed, {lobby.host_id: error.proto.reason})
        raise ApiError("OTHER_CANNOT_PAY", "the host can no longer pay, so the lobby is closed")

    async def _ended(self, match_id: str, caller: Caller) -> MatchSummary:
        status = await match_status.ask(self._bus, [match_id])
        if ending := status.ended.get(match_id):
            return ending.summary
        activity = await activities.find(self._outbox.db, caller.player_id)
        if status.live and activity and activity.match_id == match_id:
            raise ApiError("MATCH_LIVE", "the match has not ended")
        raise no_such_match()


def _played(summary: MatchSummary) -> Played:
    has_bot = any(player.bot for player in summary.players)
    return Played([player.id for player in summary.players], has_bot, summary.ending.ended_at_ms)


def _confirmed_fee(request: GuestRequest) -> int | None:
    return request.fee if request.HasField("fee") else None


async def _require_all_can_be_asked(
    tx: Transaction, match_id: str, player_ids: Sequence[str], caller: Caller
) -> None:
    others = [id for id in player_ids if id != caller.player_id]
    for other in others:
        await require_unblocked(tx.sql, caller.player_id, other)
    is_barred = await store.is_rematch_barred(tx.sql, match_id, others)
    if is_barred or await any_block_among(tx.sql, others):
        raise model.no_rematch_with_them()


async def _find(tx: Transaction, code: str, caller: Caller) -> Lobby:
    """Lock the lobby with this code, if it has room for the caller."""
    if (lobby := await store.lock_by_code(tx.sql, codes.read_code(code))) is None:
        raise model.no_such_lobby()
    if refusal := model.closed_refusal(lobby):
        raise refusal
    for member_id in lobby.member_ids:
        await require_unblocked(tx.sql, caller.player_id, member_id)
    if refusal := model.full_refusal(lobby, caller.player_id):
        raise refusal
    return lobby


async def _enter(
    tx: Transaction, lobby: Lobby, request: Request, entrant: Entrant, connected: bool
) -> Lobby:
    if not await store.occupy(tx.sql, lobby.id, entrant, connected):
        raise raced()
    await store.add_entry(tx.sql, lobby.id, entrant.player_id, request.request_id, digest(request))
    member = Member(entrant.player_id, entrant.name)
    return await changes.apply(tx, lobby, model.enter(lobby, member))
