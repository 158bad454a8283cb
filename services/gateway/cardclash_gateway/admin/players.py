"""Finding, suspending and erasing accounts, and giving them roles."""

import asyncio

from cardclash_gateway import metrics
from cardclash_gateway.admin import model, store
from cardclash_gateway.admin.erasure import Erasure
from cardclash_gateway.admin.staff import API_ROLES, Staff
from cardclash_gateway.admin.suspensions.handlers import Suspensions, as_message
from cardclash_gateway.admin.suspensions.store import terms_of
from cardclash_gateway.edge.clients import Client
from cardclash_gateway.identity import names
from cardclash_gateway.identity.handlers import Accounts
from cardclash_gateway.identity.model import Account, Role, no_such_player
from cardclash_gateway.identity.store import Change, account_by_id, change_account
from cardclash_proto.bus.v1.calls_pb2 import Caller, GetStanding, ListSetAside, Standing
from cardclash_proto.bus.v1.care_pb2 import GetHold
from cardclash_proto.v1 import admin_pb2 as api
from cardclash_proto.v1 import history_pb2 as history
from cardclash_proto.v1 import wallet_pb2 as wallet
from cardclash_proto.v1.account_pb2 import RegisterRequest
from cardclash_proto.v1.care_pb2 import Hold, SetHoldResponse
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import invalid
from cardclash_runtime.ids import is_id, unix_ms
from cardclash_runtime.paging import Page

_RECENT = 10
_ROLES = {number: role for role, number in API_ROLES.items()}


def _shown(account: Account) -> api.PlayerAccount:
    return api.PlayerAccount(
        id=account.id,
        name=account.name,
        username=account.username,
        role=API_ROLES[account.role],
        created_at_ms=unix_ms(account.created_at),
        suspended_at_ms=unix_ms(account.suspended_at) if account.suspended_at else 0,
        erased_at_ms=unix_ms(account.erased_at) if account.erased_at else 0,
        issuer=account.link.issuer if account.link else "",
        subject=account.link.subject if account.link else "",
        suspension_locks_out=account.is_guest,
    )


class Players:
    def __init__(
        self, db: Database, bus: Bus, staff: Staff, suspensions: Suspensions, accounts: Accounts
    ) -> None:
        self._accounts = accounts
        self._db = db
        self._bus = bus
        self._staff = staff
        self._suspensions = suspensions

    async def find(
        self, request: api.FindPlayersRequest, client: Client
    ) -> api.FindPlayersResponse:
        page, query = Page(request), " ".join(request.query.split())
        # A UUID that is no account's id may still be a subject.
        if is_id(query.lower()) and (account := await account_by_id(self._db, query.lower())):
            return api.FindPlayersResponse(players=[_shown(account)])
        found = await store.find_accounts(self._db, query, names.username_key(query), page)
        shown, token = page.cut(found, lambda one: (one.rank, one.account.id))
        players = [_shown(one.account) for one in shown]
        return api.FindPlayersResponse(players=players, next_page_token=token)

    async def get(self, request: api.GetPlayerRequest, client: Client) -> api.GetPlayerResponse:
        if (account := await account_by_id(self._db, request.player_id)) is None:
            raise no_such_player()
        call, player = self._bus.call, Caller(player_id=account.id, trace_id=client.request_id)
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
            account=_shown(account),
            coins=coins,
            progress=progress.progress,
            ticket_id=standing.ticket_id,
            lobby_id=standing.lobby_id,
            match_id=standing.match_id,
            cooldown_ends_at_ms=standing.cooldown_ends_at_ms,
            recent_matches=matches.matches,
            recent_entries=entries.entries,
            suspension=as_message(await terms_of(self._db, account.id)),
            hold=await self._hold_of(account.id) if coins.on_hold else None,
        )

    async def _hold_of(self, player_id: str) -> Hold | None:
        wanted = GetHold(player_id=player_id)
        found = await self._bus.call("wallet", wanted, SetHoldResponse, carrier=ListSetAside)
        return found.hold if found.HasField("hold") else None

    async def set_suspended(
        self, request: api.SetSuspendedRequest, client: Client
    ) -> api.SetSuspendedResponse:
        model.require_reason(request.reason)
        if not request.HasField("suspended"):
            raise invalid("suspended is required")
        by, by_support = client.identity.player_id, await self._staff.is_limited(client)
        if request.suspended:
            case = await self._suspensions.suspend(request, by, by_support=by_support)
        else:
            case = await self._suspensions.lift(request.player_id, by_support=by_support)
        account, terms = _shown(case.account), as_message(case.terms)
        return api.SetSuspendedResponse(account=account, suspension=terms)

    async def erase(
        self, request: api.ErasePlayerRequest, client: Client
    ) -> api.ErasePlayerResponse:
        model.require_reason(request.reason)
        player_id = request.player_id
        erasure = Erasure(self._db, self._bus)
        await erasure.prepare(player_id)
        # Locked out first, so that it leaves nothing new behind.
        await self._suspend(player_id)
        await erasure.forget_at_matchmaker(player_id)
        return api.ErasePlayerResponse(account=await self._change(player_id, model.erase))

    async def set_role(self, request: api.SetRoleRequest, client: Client) -> api.SetRoleResponse:
        if (role := _ROLES.get(request.role)) is None:
            raise invalid("role is required")
        account = await self._change(request.player_id, lambda a, _: model.give_role(a, role))
        metrics.ACCESS_CHANGES.labels("role").inc()
        return api.SetRoleResponse(account=account)

    async def add_staff(self, request: api.AddStaffRequest, client: Client) -> api.AddStaffResponse:
        if (role := _ROLES.get(request.role, Role.PLAYER)) is Role.PLAYER:
            raise invalid("role must be support, auditor or operator")
        credentials = RegisterRequest(username=request.username, password=request.password)
        made = await self._accounts.registered(credentials, address=None)
        account = await self._change(made.id, lambda a, _: model.give_role(a, role))
        metrics.ACCESS_CHANGES.labels("role").inc()
        return api.AddStaffResponse(account=account)

    async def _suspend(self, player_id: str) -> api.PlayerAccount:
        account = await self._change(player_id, model.suspend)
        await self._suspensions.shut_out(player_id)
        return account

    async def _change(self, player_id: str, change: Change) -> api.PlayerAccount:
        if (account := await change_account(self._db, player_id, change)) is None:
            raise no_such_player()
        return _shown(account)
