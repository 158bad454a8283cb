"""Who should get through to each call of AdminService and PortalService.

It is written apart from the gateway's table, so that a slip in either one shows.
"""

OPERATORS = {"operator", "admin key"}
AUDITORS = {"auditor", *OPERATORS}
STAFF = {"support", *AUDITORS}
DESK = {"support", *OPERATORS}

# A key is named by its scope.
ALLOWED = {
    "FindPlayers": STAFF,
    "GetPlayer": STAFF,
    "GetPlayerStatement": STAFF,
    "GetStaffRights": STAFF,
    "ReviewMatch": STAFF,
    "FindMatches": STAFF,
    "GetMatchRecords": STAFF,
    "GetMatchReceipt": STAFF,
    "ListReports": STAFF,
    "GetPauses": STAFF,
    "GetFees": STAFF,
    "ExportMatches": AUDITORS,
    "ScanLedger": AUDITORS,
    "CheckBalances": AUDITORS,
    "ListLeaves": AUDITORS,
    "ListStrayRows": AUDITORS,
    "ListAdminCalls": AUDITORS,
    "ListStuck": AUDITORS,
    "AdjustBalance": OPERATORS,
    "SetSuspended": DESK,
    "SetHold": DESK,
    "RefundMatch": DESK,
    "CloseReport": DESK,
    "ErasePlayer": OPERATORS,
    "SetRole": OPERATORS,
    "AddStaff": OPERATORS,
    "RenamePlayer": {"support", *OPERATORS},
    "IssueResetCode": {"support", *OPERATORS},
    "SetPaused": OPERATORS,
    "SetFees": OPERATORS,
    "ScheduleTournament": OPERATORS,
    "CallOffTournament": OPERATORS,
    "StopTournamentRepeat": OPERATORS,
    "FindTournaments": STAFF,
    "ReviewTournament": STAFF,
    "ListTournamentRepeats": STAFF,
    "GetTournamentRecord": STAFF,
    "GetPool": STAFF,
    "VoidMatch": OPERATORS,
    "Redrive": OPERATORS,
    "RebuildHistory": OPERATORS,
    "AddWebhook": OPERATORS,
    "ListWebhooks": AUDITORS,
    "RemoveWebhook": OPERATORS,
    "RotateWebhookSecret": OPERATORS,
    "MoveWebhook": OPERATORS,
    "Feed": {"feed", *AUDITORS},
    "ReadFeed": {"feed", *AUDITORS},
    "CreateKey": OPERATORS,
    "ListKeys": AUDITORS,
    "RevokeKey": OPERATORS,
    "CreateSession": {"sessions", *OPERATORS},
    "Credit": {"coins", *OPERATORS},
    "Debit": {"coins", *OPERATORS},
}
