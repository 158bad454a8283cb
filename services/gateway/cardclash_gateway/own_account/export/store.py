"""What the gateway holds about a player. Hashes of secrets are left out."""

from sqlalchemy import Text, cast, select

from cardclash_gateway.tables import (
    CALLS_PLAYER,
    accounts,
    admin_calls,
    admin_outcomes,
    board_visibility,
    player_reports,
    renames,
    replay_links,
    reset_codes,
    seat_notes,
    sessions,
    suspensions,
)
from cardclash_runtime.service.personal import PLAYER, Holding, microseconds

_SECRETS = ("password_hash", "sign_in_key")
_DERIVED = ("username_key", "username_skeletons", "welcome")

HOLDINGS = (
    Holding(
        "account",
        select(*(c for c in accounts.c if c.name not in _SECRETS + _DERIVED)).where(
            accounts.c.id == PLAYER
        ),
        (accounts, board_visibility),
    ),
    Holding("rename", select(renames).where(renames.c.player_id == PLAYER), (renames,)),
    Holding(
        "reset_code",
        select(reset_codes.c.expires_at).where(reset_codes.c.player_id == PLAYER),
        (reset_codes,),
    ),
    Holding(
        "log_in",
        select(*sessions.c["id", "user_agent", "expires_at", "revoked_at"]).where(
            sessions.c.account_id == PLAYER
        ),
        (sessions, admin_outcomes),
        microseconds(sessions.c.expires_at),
    ),
    Holding(
        "seat_note",
        select(*seat_notes.c["match_id", "at_ms", "reason", "command"]).where(
            seat_notes.c.player_id == PLAYER
        ),
        (seat_notes,),
        seat_notes.c.at_ms,
    ),
    # Who has reported the player is the reporter's secret, and what came of a report is for staff.
    Holding(
        "report",
        select(*player_reports.c["id", "at", "match_id", "reported_id", "cause", "note"]).where(
            player_reports.c.reporter_id == PLAYER
        ),
        (player_reports,),
        microseconds(player_reports.c.at),
    ),
    Holding(
        "replay_link",
        select(*replay_links.c["match_id", "shared_at", "ended_at"]).where(
            replay_links.c.player_id == PLAYER
        ),
        (replay_links,),
        microseconds(replay_links.c.shared_at),
    ),
    # Of these two, who it was and the reason that they gave are for staff.
    Holding(
        "suspension",
        select(suspensions.c.until).where(suspensions.c.account_id == PLAYER),
        (suspensions,),
    ),
    Holding(
        "staff_action",
        select(*admin_calls.c["at", "method"], admin_outcomes.c.outcome)
        .outerjoin(admin_outcomes, admin_outcomes.c.id == admin_calls.c.id)
        .where(admin_calls.c.changes, cast(PLAYER, Text) == CALLS_PLAYER),
        (admin_calls,),
        admin_calls.c.id,
    ),
)
