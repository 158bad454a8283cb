"""What handles each call of staff, and a portal's orders. `access.py` says who may make them."""

from google.protobuf.message import Message

from cardclash_gateway.admin.books import Books
from cardclash_gateway.admin.care import Care
from cardclash_gateway.admin.console import Console
from cardclash_gateway.admin.operations import Operations
from cardclash_gateway.admin.orders import Orders
from cardclash_gateway.admin.players import Players
from cardclash_gateway.admin.staff import Staff
from cardclash_gateway.admin.suspensions.handlers import Suspensions
from cardclash_gateway.boards.handlers import Boards
from cardclash_gateway.edge.route import Handle, Routes
from cardclash_gateway.forwarding import Forwarding
from cardclash_gateway.identity.handlers import Accounts
from cardclash_gateway.identity.linked import LinkedAccounts
from cardclash_gateway.keys.handlers import Keys
from cardclash_gateway.notes.handlers import Notes
from cardclash_gateway.seals import to_its_log
from cardclash_proto.bus.v1.admin_pb2 import GetPots
from cardclash_proto.bus.v1.calls_pb2 import ListPauses
from cardclash_proto.v1 import admin_pb2 as api
from cardclash_proto.v1 import care_pb2, console_pb2, fees_pb2, keys_pb2, orders_pb2, sessions_pb2
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.database.connections import Database
from cardclash_runtime.sealing.wire import CARRIER


def admin_routes(
    db: Database,
    bus: Bus,
    forward: Forwarding,
    suspensions: Suspensions,
    care: Care,
    notes: Notes,
    staff: Staff,
    keys: Keys,
    accounts: Accounts,
    linked: LinkedAccounts,
) -> Routes:
    players, orders = Players(db, bus, staff, suspensions, accounts), Orders(db, bus, linked)
    books, operations = Books(db, bus, notes), Operations(bus)
    console = Console(db, bus, staff, books)
    handles: dict[type[Message], Handle] = {
        api.FindPlayersRequest: players.find,
        api.GetPlayerRequest: forward.with_names(players.get),
        console_pb2.GetPlayerStatementRequest: console.statement,
        console_pb2.GetStaffRightsRequest: console.rights,
        api.ReviewMatchRequest: console.review,
        api.FindMatchesRequest: forward.with_names(forward.to("match", api.FindMatchesResponse)),
        api.GetMatchRecordsRequest: forward.with_names(books.records),
        api.GetMatchReceiptRequest: forward.to("match", api.GetMatchReceiptResponse, CARRIER),
        api.GetPausesRequest: operations.pauses,
        api.ExportMatchesRequest: books.export,
        api.ScanLedgerRequest: books.scan,
        api.CheckBalancesRequest: forward.to("wallet", api.CheckBalancesResponse),
        api.GetPoolRequest: forward.to("wallet", api.GetPoolResponse, GetPots),
        api.ListLeavesRequest: to_its_log(bus, api.ListLeavesResponse),
        api.ListStrayRowsRequest: to_its_log(bus, api.ListStrayRowsResponse),
        api.ListAdminCallsRequest: staff.list_calls,
        api.ListStuckRequest: operations.stuck,
        api.AdjustBalanceRequest: books.adjust,
        api.SetSuspendedRequest: players.set_suspended,
        care_pb2.SetHoldRequest: care.set_hold,
        care_pb2.RefundMatchRequest: care.refund,
        api.ErasePlayerRequest: players.erase,
        api.SetRoleRequest: players.set_role,
        api.AddStaffRequest: players.add_staff,
        api.SetPausedRequest: operations.set_paused,
        fees_pb2.GetFeesRequest: forward.to("matchmaker", fees_pb2.GetFeesResponse, ListPauses),
        fees_pb2.SetFeesRequest: forward.to("matchmaker", fees_pb2.SetFeesResponse, ListPauses),
        api.VoidMatchRequest: forward.with_names(operations.void),
        api.RedriveRequest: operations.redrive,
        api.RebuildHistoryRequest: Boards(db, bus).recounting_after(operations.rebuild),
        keys_pb2.CreateKeyRequest: keys.create,
        keys_pb2.ListKeysRequest: keys.list,
        keys_pb2.RevokeKeyRequest: keys.revoke,
        sessions_pb2.CreateSessionRequest: linked.create_session,
        orders_pb2.CreditRequest: orders.credit,
        orders_pb2.DebitRequest: orders.debit,
    }
    return staff.routes(handles)
