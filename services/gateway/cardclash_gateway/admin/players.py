"""Finding, suspending and erasing accounts, and giving them roles."""

import asyncio
from typing import Any

from cardclash_gateway.admin.staff import ROLE_NAMES, ROLES, require_reason
from cardclash_gateway.edge.clients import Client
from cardclash_gateway.identity import names
from cardclash_gateway.identity.revocations import Revocations
from cardclash_proto.bus.v1.admin_pb2 import ForgetPlayer
from cardclash_proto.bus.v1.calls_pb2 import Caller, GetStanding, Nothing, Standing
from cardclash_proto.v1 import admin_pb2 as api
from cardclash_proto.v1 import history_pb2 as history
from cardclash_proto.v1 import wallet_pb2 as wallet
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.database.connections import Database, Row
from cardclash_runtime.errors import ApiError, invalid
from cardclash_runtime.ids import FIRST_ID, is_id, unix_ms
from cardclash_runtime.paging import Page

ERASED_NAME = "Erased player"

_RECENT = 10
_COLUMNS = "id, name, username, role, created_at, suspended_at, erased_at"

_FIND = f"""
    SELECT * FROM (
        SELECT {_COLUMNS}, ((username_key = $1) IS NOT TRUE)::int AS rank FROM gateway.accounts
        WHERE username_key = $1 OR lower(name) = lower($2) OR ($2 = '' AND role <> 'player')
    ) found WHERE (rank, id) > ($3::bigint, $4) ORDER BY rank, id LIMIT $5"""

_SUSPEND = "suspended_at = coalesce(suspended_at, now())"


def _account(row: Row | None) -> api.PlayerAccount:
    if row is None:
        raise ApiError("NO_SUCH_PLAYER", "there is no such player")
    return api.PlayerAccount(
        id=row["id"],
        name=row["name"],
        username=row["username"],
        role=ROLES[row["role"]],
        created_at_ms=unix_ms(row["created_at"]),
        suspended_at_ms=row["suspended_at"] and unix_ms(row["suspended_at"]),
        erased_at_ms=row["erased_at"] and unix_ms(row["erased_at"]),
    )


class Players:
    def __init__(self, db: Database, bus: Bus, revocations: Revocations) -> None:
        self._db = db
        self._bus = bus
        self._revocations = revocations

    async def find(
        self, request: api.FindPlayersRequest, client: Client
    ) -> api.FindPlayersResponse:
        page, query = Page(request), " ".join(request.query.split())
        if is_id(query.lower()):
            row = await self._row(query.lower())
            return api.FindPlayersResponse(players=[_account(row)] if row else [])
        after = page.number or 0, page.id or FIRST_ID
        rows = await self._db.fetch(_FIND, names.username_key(query), query, *after, page.limit)
        shown, token = page.cut(rows, lambda row: (row["rank"], row["id"]))
        return api.FindPlayersResponse(players=map(_account, shown), next_page_token=token)

    async def get(self, request: api.GetPlayerRequest, client: Client) -> api.GetPlayerResponse:
        account = _account(await self._row(request.player_id))
        call, player = self._bus.call, Caller(player_id=account.id, trace_id=client.trace_id)
        statement = wallet.GetStatementRequest(page_size=_RECENT)
        recent = history.ListMatchesRequest(page_size=_RECENT)
        coins, entries, progress, matches, standing = await asyncio.gather(
            call("wallet", wallet.GetBalanceRequest(), wallet.GetBalanceResponse, player),
            call("wallet", statement, wallet.GetStatementResponse, player),
            call("match", history.GetProgressRequest(), history.GetProgressResponse, player),
            call("match", recent, history.ListMatchesResponse, player),
            call("matchmaker", GetStanding(player_id=account.id), Standing),
        )
        return api.GetPlayerResponse(
            account=account,
            coins=coins,
            progress=progress.progress,
            ticket_id=standing.ticket_id,
            lobby_id=standing.lobby_id,
            match_id=standing.match_id,
            cooldown_ends_at_ms=standing.cooldown_ends_at_ms,
            recent_matches=matches.matches,
            recent_entries=entries.entries,
        )

    async def set_suspended(
        self, request: api.SetSuspendedRequest, client: Client
    ) -> api.SetSuspendedResponse:
        require_reason(request.reason)
        if not request.HasField("suspended"):
            raise invalid("suspended is required")
        if request.suspended:
            return api.SetSuspendedResponse(account=await self._suspend(request.player_id))
        lift = "suspended_at = CASE WHEN erased_at IS NOT NULL THEN suspended_at END"
        account = await self._update(request.player_id, lift)
        if account.erased_at_ms:
            raise invalid("the account has been erased, which cannot be undone")
        return api.SetSuspendedResponse(account=account)

    async def erase(
        self, request: api.ErasePlayerRequest, client: Client
    ) -> api.ErasePlayerResponse:
        require_reason(request.reason)
        player_id = request.player_id
        standing = await self._bus.call("matchmaker", GetStanding(player_id=player_id), Standing)
        if standing.match_id:
            raise ApiError("ALREADY_ACTIVE", "the player is in a match; erase it once that ends")
        # Locked out first, so that it leaves nothing new behind.
        await self._suspend(player_id)
        await self._bus.call("matchmaker", ForgetPlayer(), Nothing, Caller(player_id=player_id))
        account = await self._update(
            player_id,
            "name = $2, username = NULL, username_key = NULL, password_hash = NULL, "
            f"sign_in_key = NULL, role = 'player', {_SUSPEND}, "
            "erased_at = coalesce(erased_at, now())",
            ERASED_NAME,
        )
        return api.ErasePlayerResponse(account=account)

    async def set_role(self, request: api.SetRoleRequest, client: Client) -> api.SetRoleResponse:
        if request.role not in ROLE_NAMES:
            raise invalid("role is required")
        account = await self._update(
            request.player_id,
            "role = CASE WHEN username IS NULL THEN role ELSE $2 END",
            ROLE_NAMES[request.role],
        )
        if account.role != request.role:
            raise invalid("only an account with a username and a password can have a role")
        return api.SetRoleResponse(account=account)

    async def _suspend(self, player_id: str) -> api.PlayerAccount:
        account = await self._update(player_id, _SUSPEND)
        await self._revocations.end_account(player_id)
        return account

    async def _row(self, player_id: str) -> Row | None:
        query = f"SELECT {_COLUMNS} FROM gateway.accounts WHERE id = $1"
        return await self._db.fetch_one(query, player_id)

    async def _update(self, player_id: str, changes: str, *values: Any) -> api.PlayerAccount:
        query = f"UPDATE gateway.accounts SET {changes} WHERE id = $1 RETURNING {_COLUMNS}"
        return _account(await self._db.fetch_one(query, player_id, *values))
