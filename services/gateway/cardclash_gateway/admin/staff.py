"""Checks the caller's role, and records every call that staff make."""

from google.protobuf.message import Message

from cardclash_gateway.admin import model, store
from cardclash_gateway.edge.clients import ADMIN_KEY, Client
from cardclash_gateway.edge.route import Handle
from cardclash_gateway.identity.model import Role
from cardclash_gateway.identity.store import account_by_id
from cardclash_log.readable import readable
from cardclash_proto.v1 import admin_pb2 as api
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError
from cardclash_runtime.paging import Page
from cardclash_runtime.periods import bounds, floor_ms

API_ROLES = {role: api.Role.Value(f"ROLE_{role.name}") for role in Role}


class Staff:
    def __init__(self, db: Database) -> None:
        self._db = db

    def only(self, needed: Role, handle: Handle) -> Handle:
        """`handle` for this role and those above it. A call that cannot be recorded is not made."""

        async def guarded(request: Message, client: Client) -> Message:
            role = await self._role_of(client)
            forbidden = ApiError("FORBIDDEN", f"this needs the {needed} role")
            if not model.is_recorded(role):
                raise forbidden
            caller = client.identity.player_id
            method = request.DESCRIPTOR.name.removesuffix("Request")
            call = model.admin_call(caller, role, needed, method, readable(request))
            call_id = await store.record_call(self._db, call)
            try:
                if not model.may_call(role, needed):
                    raise forbidden
                response = await handle(request, client)
            except ApiError as error:
                await store.record_outcome(self._db, call_id, error.reason)
                raise
            await store.record_outcome(self._db, call_id, "OK")
            return response

        return guarded

    async def _role_of(self, client: Client) -> Role:
        """Read for every call, so that taking a role away holds at once."""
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
            answer.calls.add(
                id=recorded.id,
                at_ms=floor_ms(recorded.at),
                caller=recorded.call.caller,
                role=API_ROLES[recorded.call.role],
                method=recorded.call.method,
                request=recorded.call.request,
                outcome=recorded.outcome,
            )
        return answer
