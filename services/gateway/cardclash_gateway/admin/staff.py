"""Checks the caller's role or scope, and records every call of staff and of API keys."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass
from functools import partial

from google.protobuf.message import Message

from cardclash_gateway.admin import model, store
from cardclash_gateway.admin.access import NEEDS
from cardclash_gateway.admin.model import Need
from cardclash_gateway.edge.clients import ADMIN_KEY, Client
from cardclash_gateway.edge.route import (
    Encoded,
    Handle,
    Route,
    Routes,
    StreamHandle,
    StreamRoutes,
    Token,
)
from cardclash_gateway.identity.model import Role, token_invalid
from cardclash_gateway.identity.revocations import Revocations
from cardclash_gateway.identity.store import account_by_id
from cardclash_gateway.keys.keyring import Keyring
from cardclash_log.readable import readable
from cardclash_proto.v1 import admin_pb2 as api
from cardclash_proto.v1.sessions_pb2 import CreateSessionResponse
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError
from cardclash_runtime.paging import Page
from cardclash_runtime.periods import bounds, floor_ms

API_ROLES = {role: api.Role.Value(f"ROLE_{role.name}") for role in Role}

_RECHECK_S = 1.0
_HOUR_S = 3600


def _method_of(kind: type[Message]) -> str:
    return kind.DESCRIPTOR.name.removesuffix("Request")


@dataclass(slots=True)
class _Outcome:
    player_id: str | None = None


def _account_in(response: Message) -> str | None:
    """For the calls that name an account only by what the record must leave out."""
    if isinstance(response, CreateSessionResponse):
        return response.session.profile.player.id
    return response.account.id if isinstance(response, api.AddStaffResponse) else None


class Staff:
    def __init__(self, db: Database, keyring: Keyring, revocations: Revocations) -> None:
        self._db = db
        self._keyring = keyring
        self._revocations = revocations
        self._recorded_at_s: dict[object, float] = {}

    def routes(self, handles: Mapping[type[Message], Handle]) -> Routes:
        """Each for those whom `access.NEEDS` allows."""
        return {
            kind: Route(partial(self._call, NEEDS[_method_of(kind)], handle), Token.REQUIRED_OR_KEY)
            for kind, handle in handles.items()
        }

    def stream_routes(self, handles: Mapping[type[Message], StreamHandle]) -> StreamRoutes:
        """The same for streams. One sends nothing more once its caller has lost the right."""
        return {
            kind: partial(self._stream, NEEDS[_method_of(kind)], handle)
            for kind, handle in handles.items()
        }

    async def _call(self, need: Need, handle: Handle, request: Message, client: Client) -> Message:
        async with self._recorded(need, request, client) as outcome:
            response = await handle(request, client)
            outcome.player_id = _account_in(response)
            return response

    async def _stream(
        self, need: Need, handle: StreamHandle, request: Message, client: Client
    ) -> AsyncGenerator[Message | Encoded, None]:
        async with AsyncExitStack() as exits:
            async with self._recorded(need, request, client):
                stream = await exits.enter_async_context(aclosing(handle(request, client)))
            while (message := await self._while_allowed(need, client, stream)) is not None:
                yield message

    async def _while_allowed(
        self, need: Need, client: Client, stream: AsyncGenerator[Message | Encoded, None]
    ) -> Message | Encoded | None:
        """The stream's next message, or None at its end."""
        coming = asyncio.ensure_future(anext(stream, None))
        try:
            while True:
                done, _ = await asyncio.wait([coming], timeout=_RECHECK_S)
                await self._check_again(need, client)
                if done:
                    return coming.result()
        finally:
            coming.cancel()
            await asyncio.gather(coming, return_exceptions=True)

    async def _check_again(self, need: Need, client: Client) -> None:
        if client.key:
            await self._keyring.rights_of(client.key.digest)
        elif client.identity.session_id in self._revocations:
            raise token_invalid()
        elif forbidden := model.why_forbidden(need, await self.role_of(client), None):
            raise forbidden

    @asynccontextmanager
    async def _recorded(
        self, need: Need, request: Message, client: Client
    ) -> AsyncIterator[_Outcome]:
        """Refuses a caller without the right. A call that cannot be recorded is not made."""
        role = await self.role_of(client)
        forbidden = model.why_forbidden(need, role, client.key.scopes if client.key else None)
        if forbidden and not (client.key or model.is_recorded(role)):
            raise forbidden
        caller, method = client.identity.player_id, _method_of(type(request))
        by = "" if forbidden else need.recorded_hourly_by
        read = (caller, client.key, method, getattr(request, by)) if by else None
        hour_ago_s = time.monotonic() - _HOUR_S
        if self._recorded_at_s.get(read, hour_ago_s) > hour_ago_s:
            yield _Outcome()
            return
        call = model.admin_call(caller, role, need, method, readable(request))
        call_id = await store.record_call(self._db, call)
        try:
            if forbidden:
                raise forbidden
            yield (outcome := _Outcome())
        except ApiError as error:
            await store.record_outcome(self._db, call_id, error.reason)
            raise
        await store.record_outcome(self._db, call_id, "OK", outcome.player_id)
        if read:
            recent = {one: at_s for one, at_s in self._recorded_at_s.items() if at_s > hour_ago_s}
            self._recorded_at_s = recent | {read: time.monotonic()}

    async def is_limited(self, client: Client) -> bool:
        """Whether support's limits bind the caller, who has been let through."""
        return await self.role_of(client) is not Role.OPERATOR

    async def role_of(self, client: Client) -> Role:
        """Read for every call, so that taking a role away holds at once."""
        if client.key:
            return Role.PLAYER
        if client.identity is ADMIN_KEY:
            return Role.OPERATOR
        return model.acting_role(await account_by_id(self._db, client.identity.player_id))

    async def list_calls(
        self, request: api.ListAdminCallsRequest, client: Client
    ) -> api.ListAdminCallsResponse:
        page = Page(request)
        since, until = bounds(request.period)
        found = await store.recorded_calls(
            self._db, since, until, page, changes_only=request.changes_only, method=request.method
        )
        shown, token = page.cut(found, lambda recorded: (recorded.id, ""))
        answer = api.ListAdminCallsResponse(next_page_token=token)
        for recorded in shown:
            role = recorded.call.role
            answer.calls.add(
                id=recorded.id,
                at_ms=floor_ms(recorded.at),
                caller=recorded.call.caller,
                role=api.ROLE_UNSPECIFIED if role is Role.PLAYER else API_ROLES[role],
                method=recorded.call.method,
                request=recorded.call.request,
                outcome=recorded.outcome,
                player_id=recorded.player_id,
            )
        return answer
