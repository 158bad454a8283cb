"""What handles each of these calls."""

from cardclash_gateway.admin.erasure import Erasure
from cardclash_gateway.admin.staff import Staff
from cardclash_gateway.edge.limits import Limits
from cardclash_gateway.edge.route import Route, Routes, Token
from cardclash_gateway.identity.passwords import Passwords
from cardclash_gateway.identity.renames import Renames
from cardclash_gateway.identity.reserved import ReservedNames
from cardclash_gateway.identity.revocations import Revocations
from cardclash_gateway.own_account.export.handlers import Exports
from cardclash_gateway.own_account.handlers import Deletions, LogIns, Names, PasswordChanges
from cardclash_gateway.settings import GatewaySettings
from cardclash_proto.v1 import own_account_pb2 as api
from cardclash_runtime.service.life_cycle import Service


def own_account_routes(
    service: Service[GatewaySettings],
    staff: Staff,
    limits: Limits,
    revocations: Revocations,
    hashing: Passwords,
    renames: Renames,
    reserved: ReservedNames,
) -> Routes:
    db, bus = service.db, service.bus
    names = Names(db, renames, reserved, staff)
    passwords = PasswordChanges(db, hashing, revocations, limits, staff)
    log_ins = LogIns(db, revocations, service.settings.refresh_token_days)
    exports = Exports(db, bus, limits)
    deletions = Deletions(db, hashing, Erasure(db, bus), revocations)
    own: Routes = {
        api.RenameRequest: Route(names.rename),
        api.ChangePasswordRequest: Route(passwords.change),
        api.ResetPasswordRequest: Route(passwords.reset, Token.IGNORED),
        api.ListLogInsRequest: Route(log_ins.list),
        api.EndLogInsRequest: Route(log_ins.end),
        api.ExportMyDataRequest: Route(exports.page),
        api.DeleteAccountRequest: Route(deletions.delete),
    }
    return own | staff.routes(
        {
            api.RenamePlayerRequest: names.rename_player,
            api.IssueResetCodeRequest: passwords.issue_code,
        }
    )
