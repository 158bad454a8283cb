"""Roles, and the record of every call that staff make."""

import json

from google.protobuf.message import Message

from cardclash_gateway.edge.clients import ADMIN_KEY, Client
from cardclash_gateway.forwarding import Handle
from cardclash_log.readable import readable
from cardclash_proto.v1 import admin_pb2 as api
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError, invalid
from cardclash_runtime.ids import is_id
from cardclash_runtime.paging import MAX_KEY, Page
from cardclash_runtime.periods import bounds, floor_ms

ROLES = {name.removeprefix("ROLE_").lower(): n for name, n in api.Role.items() if n}
ROLE_NAMES = {number: name for name, number in ROLES.items()}


def require_reason(reason: str) -> None:
    if not reason.strip():
        raise invalid("reason is required")


def _as_recorded(request: Message) -> str:
    fields = readable(request)
    # The record is never edited, so a name in it would outlive its account's erasure.
    if fields.get("query") and not is_id(fields["query"]):
        fields["query"] = "(a name)"
    return json.dumps(fields)


class Staff:
    def __init__(self, db: Database) -> None:
        self._db = db

    def only(self, least: api.Role.ValueType, handle: Handle) -> Handle:
        """`handle` for this role and those above it. A call that cannot be recorded is not made."""

        async def guarded(request: Message, client: Client) -> Message:
            role = await self._role_of(client)
            forbidden = ApiError("FORBIDDEN", f"this needs the {ROLE_NAMES[least]} role")
            # Players' attempts stay out of the record, which anybody could otherwise fill.
            if role == api.ROLE_PLAYER:
                raise forbidden
            call_id = await self._db.value(
                "INSERT INTO gateway.admin_calls (caller, role, method, changes, request) "
                "VALUES ($1, $2, $3, $4, $5) RETURNING id",
                client.identity.player_id,
                ROLE_NAMES[role],
                request.DESCRIPTOR.name.removesuffix("Request"),
                least == api.ROLE_OPERATOR,
                _as_recorded(request),
            )
            try:
                if role < least:
                    raise forbidden
                response = await handle(request, client)
            except ApiError as error:
                await self._record_outcome(call_id, error.reason)
                raise
            await self._record_outcome(call_id, "OK")
            return response

        return guarded

    async def _role_of(self, client: Client) -> api.Role.ValueType:
        """Read for every call, so that taking a role away holds at once."""
        if client.identity is ADMIN_KEY:
            return api.ROLE_OPERATOR
        name = await self._db.value(
            "SELECT role FROM gateway.accounts WHERE id = $1 AND suspended_at IS NULL",
            client.identity.player_id,
        )
        return ROLES[name or "player"]

    async def _record_outcome(self, call_id: int, outcome: str) -> None:
        await self._db.fetch("INSERT INTO gateway.admin_outcomes VALUES ($1, $2)", call_id, outcome)

    async def list_calls(
        self, request: api.ListAdminCallsRequest, client: Client
    ) -> api.ListAdminCallsResponse:
        page = Page(request)
        rows = await self._db.fetch(
            """
            SELECT id, at, caller, role, method, request, outcome
            FROM gateway.admin_calls LEFT JOIN gateway.admin_outcomes USING (id)
            WHERE id < $1 AND at >= $2 AND at < $3 AND (changes OR NOT $4)
            ORDER BY id DESC LIMIT $5""",
            MAX_KEY if page.number is None else page.number,
            *bounds(request.period),
            request.changes_only,
            page.limit,
        )
        shown, token = page.cut(rows, lambda row: (row["id"], ""))
        answer = api.ListAdminCallsResponse(next_page_token=token)
        for call_id, at, caller, role, method, fields, outcome in shown:
            answer.calls.add(
                id=call_id,
                at_ms=floor_ms(at),
                caller=caller,
                role=ROLES[role],
                method=method,
                request=fields,
                outcome=outcome,
            )
        return answer
