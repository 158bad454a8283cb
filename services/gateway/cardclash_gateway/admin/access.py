"""Who may make each call of AdminService and PortalService. A route needs its line here."""

from cardclash_gateway.admin.model import Need
from cardclash_gateway.identity.model import Role
from cardclash_gateway.keys.model import Scope

_SUPPORT, _AUDITOR, _OPERATOR = Need(Role.SUPPORT), Need(Role.AUDITOR), Need(Role.OPERATOR)
_USER = ("user_id", "subject")
_SUPPORT_CHANGES = Need(Role.SUPPORT, changes=True)

NEEDS: dict[str, Need] = {
    # AdminService. No scope opens any of these.
    "FindPlayers": _SUPPORT,
    "GetPlayer": _SUPPORT,
    "GetPlayerStatement": _SUPPORT,
    "GetStaffRights": _SUPPORT,
    "ReviewMatch": _SUPPORT,
    "FindMatches": _SUPPORT,
    "GetMatchRecords": _SUPPORT,
    "GetMatchReceipt": _SUPPORT,
    "GetPauses": _SUPPORT,
    "GetFees": _SUPPORT,
    "ExportMatches": _AUDITOR,
    "ScanLedger": _AUDITOR,
    "CheckBalances": _AUDITOR,
    "ListLeaves": _AUDITOR,
    "ListStrayRows": _AUDITOR,
    "ListAdminCalls": _AUDITOR,
    "ListStuck": _AUDITOR,
    "AdjustBalance": _OPERATOR,
    "SetSuspended": _SUPPORT_CHANGES,
    "SetHold": _SUPPORT_CHANGES,
    "RefundMatch": _SUPPORT_CHANGES,
    "ListReports": _SUPPORT,
    "CloseReport": _SUPPORT_CHANGES,
    "ErasePlayer": _OPERATOR,
    "SetRole": _OPERATOR,
    "AddStaff": Need(Role.OPERATOR, unrecorded=("username", "password")),
    "RenamePlayer": Need(Role.SUPPORT, unrecorded=("name",), changes=True),
    "IssueResetCode": Need(Role.SUPPORT, changes=True),
    "SetPaused": _OPERATOR,
    "SetFees": _OPERATOR,
    "ScheduleTournament": _OPERATOR,
    "CallOffTournament": _OPERATOR,
    "StopTournamentRepeat": _OPERATOR,
    "FindTournaments": _SUPPORT,
    "ReviewTournament": _SUPPORT,
    "ListTournamentRepeats": _SUPPORT,
    "GetTournamentRecord": _SUPPORT,
    "GetPool": _SUPPORT,
    "VoidMatch": _OPERATOR,
    "Redrive": _OPERATOR,
    "RebuildHistory": _OPERATOR,
    "AddWebhook": Need(Role.OPERATOR, unrecorded=("request_id",)),
    "ListWebhooks": _AUDITOR,
    "RemoveWebhook": _OPERATOR,
    "RotateWebhookSecret": Need(Role.OPERATOR, unrecorded=("request_id",)),
    "MoveWebhook": _OPERATOR,
    "CreateKey": Need(Role.OPERATOR, unrecorded=("request_id",)),
    "ListKeys": _AUDITOR,
    "RevokeKey": _OPERATOR,
    # PortalService
    "CreateSession": Need(Role.OPERATOR, Scope.SESSIONS, unrecorded=(*_USER, "name")),
    "Credit": Need(Role.OPERATOR, Scope.COINS, unrecorded=_USER),
    "Debit": Need(Role.OPERATOR, Scope.COINS, unrecorded=_USER),
    "Feed": Need(Role.AUDITOR, Scope.FEED, recorded_hourly_by="log"),
    "ReadFeed": Need(Role.AUDITOR, Scope.FEED, recorded_hourly_by="log"),
}
