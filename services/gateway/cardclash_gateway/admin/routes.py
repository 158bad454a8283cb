"""Each call of the Admin API: who may make it, and what handles it."""

from google.protobuf.message import Message

from cardclash_gateway.admin.books import Books
from cardclash_gateway.admin.operations import Operations
from cardclash_gateway.admin.players import Players
from cardclash_gateway.admin.staff import Staff
from cardclash_gateway.edge.route import Handle, Route, Routes, Token
from cardclash_gateway.forwarding import Forwarding
from cardclash_gateway.identity.model import Role
from cardclash_gateway.identity.revocations import Revocations
from cardclash_gateway.notes.handlers import Notes
from cardclash_gateway.seals import to_its_log
from cardclash_proto.v1 import admin_pb2 as api
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.database.connections import Database
from cardclash_runtime.sealing.wire import CARRIER


def admin_routes(
    db: Database, bus: Bus, forward: Forwarding, revocations: Revocations, notes: Notes
) -> Routes:
    staff, players = Staff(db), Players(db, bus, revocations, notes)
    books, operations = Books(bus, notes), Operations(bus)
    by_role: dict[Role, dict[type[Message], Handle]] = {
        Role.SUPPORT: {
            api.FindPlayersRequest: players.find,
            api.GetPlayerRequest: forward.with_names(players.get),
            api.FindMatchesRequest: forward.with_names(
                forward.to("match", api.FindMatchesResponse)
            ),
            api.GetMatchRecordsRequest: forward.with_names(books.records),
            api.GetMatchReceiptRequest: forward.to("match", api.GetMatchReceiptResponse, CARRIER),
            api.GetPausesRequest: operations.pauses,
        },
        Role.AUDITOR: {
            api.ExportMatchesRequest: books.export,
            api.ScanLedgerRequest: books.scan,
            api.CheckBalancesRequest: forward.to("wallet", api.CheckBalancesResponse),
            api.ListLeavesRequest: to_its_log(bus, api.ListLeavesResponse),
            api.ListStrayRowsRequest: to_its_log(bus, api.ListStrayRowsResponse),
            api.ListAdminCallsRequest: staff.list_calls,
            api.ListStuckRequest: operations.stuck,
        },
        Role.OPERATOR: {
            api.AdjustBalanceRequest: books.adjust,
            api.SetSuspendedRequest: players.set_suspended,
            api.ErasePlayerRequest: players.erase,
            api.SetRoleRequest: players.set_role,
            api.SetPausedRequest: operations.set_paused,
            api.VoidMatchRequest: forward.with_names(operations.void),
            api.RedriveRequest: operations.redrive,
            api.RebuildHistoryRequest: operations.rebuild,
        },
    }
    return {
        kind: Route(staff.only(role, handle), Token.REQUIRED_OR_ADMIN_KEY)
        for role, handles in by_role.items()
        for kind, handle in handles.items()
    }
