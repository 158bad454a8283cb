"""The ways into a lobby: hosting one, joining by code, and a rematch."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeAlias

from cardclash_cards.card_set import Counts
from cardclash_matchmaker import activities
from cardclash_matchmaker.admission.handlers import (
    Admission,
    Applicant,
    NotYetError,
    patiently,
    raced,
)
from cardclash_matchmaker.catalog import Catalog, seats_in
from cardclash_matchmaker.decks.handlers import Decks
from cardclash_matchmaker.lobbies import codes
from cardclash_matchmaker.lobbies.lobby import LockedLobby, no_such_lobby
from cardclash_matchmaker.lobbies.starter import LobbyStarter
from cardclash_matchmaker.settings import MatchmakerSettings
from cardclash_matchmaker.social import handlers as friends
from cardclash_proto.bus.v1.calls_pb2 import Caller, Fates, GetFates
from cardclash_proto.v1 import lobby_pb2 as api
from cardclash_proto.v1.common_pb2 import Format
from cardclash_proto.v1.history_pb2 import MatchSummary
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.bus.outbox import Outbox, Transaction
from cardclash_runtime.errors import ApiError, UnavailableError, no_such_match
from cardclash_runtime.ids import new_id, now_ms

_REMATCH_WITHIN_MS = 3_600_000

Request: TypeAlias = api.CreateLobbyRequest | api.JoinLobbyRequest | api.RematchRequest


class LobbyEntry:
    def __init__(
        self,
        outbox: Outbox,
        bus: Bus,
        settings: MatchmakerSettings,
        catalog: Catalog,
        decks: Decks,
        admission: Admission,
        starter: LobbyStarter,
    ) -> None:
        self._outbox = outbox
        self._bus = bus
        self._settings = settings
        self._catalog = catalog
        self._decks = decks
        self._admission = admission
        self._starter = starter

    async def create(
        self, request: api.CreateLobbyRequest, caller: Caller
    ) -> api.CreateLobbyResponse:
        lobby = await self._once(
            request, caller, lambda: self._host(request, caller, request.format)
        )
        return api.CreateLobbyResponse(lobby=lobby)

    async def preview(
        self, request: api.PreviewLobbyRequest, caller: Caller
    ) -> api.PreviewLobbyResponse:
        async with self._outbox.transaction() as tx:
            return api.PreviewLobbyResponse(lobby=(await _find(tx, request.code, caller)).lobby)

    async def join(self, request: api.JoinLobbyRequest, caller: Caller) -> api.JoinLobbyResponse:
        lobby = await self._once(request, caller, lambda: self._join(request, caller, request.code))
        return api.JoinLobbyResponse(lobby=lobby)

    async def rematch(self, request: api.RematchRequest, caller: Caller) -> api.RematchResponse:
        async def host_or_join() -> api.Lobby:
            played = await self._played(request.match_id, caller)
            _confirm_fee(request, played.format)
            if code := await self._outbox.db.value(
                "SELECT code FROM matchmaker.lobbies WHERE rematch_of = $1 AND is_open", played.id
            ):
                return await self._join(request, caller, code)
            seats = [player.id for player in played.players]
            return await self._host(request, caller, played.format, played.id, seats)

        return api.RematchResponse(lobby=await self._once(request, caller, host_or_join))

    async def _once(
        self, request: Request, caller: Caller, enter: Callable[[], Awaitable[api.Lobby]]
    ) -> api.Lobby:
        async def earlier() -> api.Lobby | None:
            row = await self._outbox.db.fetch_one(
                "SELECT request_digest, lobby FROM matchmaker.lobby_requests "
                "JOIN matchmaker.lobbies ON id = lobby_id WHERE player_id = $1 AND request_id = $2",
                caller.player_id,
                request.request_id,
            )
            if row and row["request_digest"] != activities.digest(request):
                raise activities.request_id_reused()
            return None if row is None else api.Lobby.FromString(row["lobby"])

        async def attempt() -> api.Lobby:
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
        return await patiently(attempt)

    async def _admit(self, request: Request, caller: Caller, format: Format) -> Counts | None:
        deck = await self._decks.bring(caller.player_id, format, request.deck_id)
        await self._admission.require(Applicant(caller.player_id, format))
        return deck

    async def _host(
        self,
        request: Request,
        caller: Caller,
        format: Format,
        rematch_of: str | None = None,
        old_seats: Sequence[str] = (),
    ) -> api.Lobby:
        self._catalog.check_format(format, may_be_free=True)
        deck = await self._admit(request, caller, format)
        code, life_s = codes.new_code(), self._settings.lobby_life_s
        lobby = api.Lobby(
            id=new_id(),
            code=code,
            link=f"{self._settings.public_url.rstrip('/')}/join/{code}",
            format=format,
            state=api.LOBBY_STATE_OPEN,
            expires_at_ms=now_ms() + round(life_s * 1000),
        )
        if len(old_seats) > 2:
            lobby.teammate_id = old_seats[old_seats.index(caller.player_id) - 2]
        async with self._outbox.transaction() as tx:
            # A code or a rematch that is taken breaks a unique index, and we try again.
            await tx.sql.execute(
                "INSERT INTO matchmaker.lobbies (id, code, is_open, expires_at, rematch_of, lobby) "
                "VALUES ($1, $2, true, now() + make_interval(secs => $3), $4, '')",
                lobby.id,
                code,
                life_s,
                rematch_of,
            )
            locked = LockedLobby(tx, lobby, rematch_of)
            await _take_seat(locked, request, caller, deck)
            for player_id in old_seats:
                await friends.require_unblocked(tx.sql, caller.player_id, player_id)
                await locked.invite(player_id)
        return lobby

    async def _join(
        self, request: api.JoinLobbyRequest | api.RematchRequest, caller: Caller, code: str
    ) -> api.Lobby:
        async with self._outbox.transaction() as tx:
            seen = await _find(tx, code, caller)
        if seen.host_id == caller.player_id:
            raise ApiError("OWN_LOBBY", "you are this lobby's host")
        format = seen.lobby.format
        _confirm_fee(request, format)
        deck = await self._admit(request, caller, format)
        await self._require_host_can_pay(seen.lobby)
        async with self._outbox.transaction() as tx:
            locked = await _find(tx, code, caller)
            await _take_seat(locked, request, caller, deck)
            await self._starter.start_if_ready(locked)
        return locked.lobby

    async def _require_host_can_pay(self, lobby: api.Lobby) -> None:
        host_id, fee = lobby.members[0].id, lobby.format.fee
        error = (await self._admission.check_funds({host_id: fee} if fee else {})).get(host_id)
        if error is None:
            return
        async with self._outbox.transaction() as tx:
            locked = await LockedLobby.lock(tx, "id", lobby.id)
            assert locked
            # If it has just started, the host's coins are in its pot.
            locked.require_open()
            if isinstance(error, NotYetError):
                raise NotYetError("the host's last match is still being settled")
            if isinstance(error, UnavailableError):
                raise error
            await locked.close("OTHER_CANNOT_PAY")
        raise ApiError("OTHER_CANNOT_PAY", "the host can no longer pay, so the lobby is closed")

    async def _played(self, match_id: str, caller: Caller) -> MatchSummary:
        fates = await self._bus.call("match", GetFates(match_ids=[match_id]), Fates)
        if fates.live and await self._outbox.db.value(
            "SELECT true FROM matchmaker.activities WHERE player_id = $1 AND match_id = $2",
            caller.player_id,
            match_id,
        ):
            raise ApiError("MATCH_LIVE", "the match has not ended")
        played = fates.ended[0].summary if fates.ended else MatchSummary()
        if all(player.id != caller.player_id for player in played.players):
            raise no_such_match()
        if any(player.bot for player in played.players):
            raise ApiError("NO_REMATCH", "a match with a bot in it has no rematch; start another")
        if now_ms() - played.ending.ended_at_ms > _REMATCH_WITHIN_MS:
            raise ApiError("NO_REMATCH", "the match ended over an hour ago")
        return played


async def _find(tx: Transaction, code: str, caller: Caller) -> LockedLobby:
    """The lobby with this code, if it has a seat for the caller."""
    locked = await LockedLobby.lock(tx, "code", codes.read_code(code))
    if locked is None:
        raise no_such_lobby()
    locked.require_open()
    await friends.require_unblocked(tx.sql, caller.player_id, locked.host_id)
    is_full = len(locked.member_ids) == seats_in(locked.lobby.format)
    if is_full and caller.player_id not in locked.member_ids:
        raise ApiError("LOBBY_CLOSED", "the lobby is full")
    return locked


def _confirm_fee(request: api.JoinLobbyRequest | api.RematchRequest, format: Format) -> None:
    if not request.HasField("fee"):
        raise ApiError("INVALID_FEE", f"fee must confirm the fee, which is {format.fee}")
    if request.fee != format.fee:
        raise ApiError("FEE_CHANGED", f"the fee is {format.fee}, not {request.fee}")


async def _take_seat(
    locked: LockedLobby, request: Request, caller: Caller, deck: Counts | None
) -> None:
    sql, lobby = locked.tx.sql, locked.lobby
    if not await activities.begin(sql, [activities.Beginning(caller, deck, lobby_id=lobby.id)]):
        raise raced()
    await sql.execute(
        "INSERT INTO matchmaker.lobby_requests VALUES ($1, $2, $3, $4)",
        caller.player_id,
        request.request_id,
        activities.digest(request),
        lobby.id,
    )
    lobby.members.add(id=caller.player_id, name=caller.name)
    await locked.save()
