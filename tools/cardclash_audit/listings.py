"""The Admin API's answers as plain rows, for a table, CSV or JSON."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, TypeVar

from cardclash_audit.connection import Admin
from cardclash_log.enums import END_REASONS, KINDS
from cardclash_log.games import BY_API_GAME
from cardclash_log.review.pots import KIND_NAMES
from cardclash_log.review.times import iso
from cardclash_proto.v1 import admin_pb2 as api
from cardclash_proto.v1.admin_pb2_grpc import AdminServiceStub
from cardclash_proto.v1.care_pb2 import Hold, MatchRefund, Suspension
from cardclash_proto.v1.history_pb2 import MatchSummary
from cardclash_proto.v1.keys_pb2 import ApiKey, Scope
from cardclash_proto.v1.match_pb2 import OUTCOME_WIN
from cardclash_proto.v1.reports_pb2 import PlayerReport, ReportCause, ReportOutcome
from cardclash_proto.v1.wallet_pb2 import Order, OrderKind
from cardclash_runtime.paging import MAX_PAGE_SIZE

Row: TypeAlias = dict[str, Any]
T = TypeVar("T")


async def first(
    limit: int,
    admin: Admin,
    method: Callable[[AdminServiceStub], Any],
    request: Any,
    items: Callable[[Any], Iterable[T]],
) -> list[T]:
    """Up to `limit` items of a paged list."""
    found: list[T] = []
    while len(found) < limit:
        request.page_size = min(MAX_PAGE_SIZE, limit - len(found))
        page: Any = await admin.call(method, request)
        found += items(page)
        request.page_token = page.next_page_token
        if not page.next_page_token:
            break
    return found


def _time(at_ms: int) -> str | None:
    return iso(at_ms) if at_ms else None


def _role(role: "api.Role.ValueType") -> str:
    return api.Role.Name(role).removeprefix("ROLE_").lower()


def _order_kind(kind: "OrderKind.ValueType") -> str:
    return OrderKind.Name(kind).removeprefix("ORDER_KIND_").lower()


def match_row(match: MatchSummary) -> Row:
    game, seats = BY_API_GAME[match.format.game], match.ending.seats
    return {
        "match_id": match.id,
        "ended_at": iso(match.ending.ended_at_ms),
        "game": game.name,
        "mode": game.mode_titles[match.format.mode].lower(),
        "kind": KINDS.member[match.kind].value,
        "fee": match.format.fee,
        "ending": END_REASONS.member[match.ending.reason].value,
        "winning_seats": [n for n, seat in enumerate(seats) if seat.outcome == OUTCOME_WIN],
        "player_ids": [player.id or player.bot for player in match.players],
        "names": [player.name for player in match.players],
    }


def account_row(account: api.PlayerAccount) -> Row:
    return {
        "player_id": account.id,
        "username": account.username or None,
        "role": _role(account.role),
        "created_at": iso(account.created_at_ms),
        "suspended_at": _time(account.suspended_at_ms),
        "erased_at": _time(account.erased_at_ms),
        "subject": account.subject or None,
        "name": account.name,
    }


def suspension_row(suspension: Suspension) -> Row:
    return {
        "suspended_until": _time(suspension.until_ms),
        "suspension_reason": suspension.reason or None,
        "suspended_by": suspension.by or None,
        "suspension_waits_for": suspension.waits_for_match_id or None,
    }


def hold_row(hold: Hold) -> Row:
    return {"held_at": _time(hold.at_ms), "hold_reason": hold.reason or None}


def refund_row(match_id: str, refund: MatchRefund) -> Row:
    return {
        "match_id": match_id,
        "refunded_at": iso(refund.at_ms),
        "transfer_id": refund.transfer_id,
        "coins": refund.coins,
        "player_ids": list(refund.player_ids),
        "by": refund.by,
        "reason": refund.reason,
    }


def report_row(report: PlayerReport) -> Row:
    row: Row = {
        "report_id": report.id,
        "at": _time(report.at_ms),
        "match_id": report.match_id,
        "reporter_id": report.reporter.id,
        "reported_id": report.reported.id,
        "reported_name": report.reported.name,
        "cause": ReportCause.Name(report.cause).removeprefix("REPORT_CAUSE_").lower(),
        "note": report.note,
    }
    if not report.outcome:
        return row
    return row | {
        "outcome": ReportOutcome.Name(report.outcome).removeprefix("REPORT_OUTCOME_").lower(),
        "closed_at": _time(report.closed_at_ms),
        "closed_by": report.closed_by,
        "reason": report.reason,
    }


def player_row(player: api.GetPlayerResponse) -> Row:
    progress, limit = player.progress, player.coins.loss_limit
    doing = [("match", player.match_id), ("lobby", player.lobby_id), ("queue", player.ticket_id)]
    activity, activity_id = next((one for one in doing if one[1]), ("idle", None))
    exclusion = player.coins.self_exclusion
    return account_row(player.account) | {
        **suspension_row(player.suspension),
        **hold_row(player.hold),
        "self_excluded_until": "for good" if exclusion.for_good else _time(exclusion.until_ms),
        "balance": player.coins.balance,
        "in_pots": player.coins.in_pots,
        "in_pools": player.coins.in_pools,
        "loss_limit": limit.today if limit.HasField("today") else None,
        "activity": activity,
        "activity_id": activity_id,
        "cooldown_ends_at": _time(player.cooldown_ends_at_ms),
        "xp": progress.xp,
        "wins": progress.wins,
        "losses": progress.losses,
        "draws": progress.draws,
        "recent_matches": [match_row(match) for match in player.recent_matches],
        "recent_entries": [
            {
                "at": iso(entry.at_ms),
                "transfer_id": entry.transfer_id,
                "kind": _order_kind(entry.order_kind)
                if entry.order_kind
                else KIND_NAMES[entry.kind],
                "amount": entry.amount,
                "balance": entry.balance,
                "match_id": entry.match_id or None,
                "order_id": entry.order_id or None,
            }
            for entry in player.recent_entries
        ],
    }


def call_row(call: api.AdminCall) -> Row:
    return {
        "at": iso(call.at_ms),
        "caller": call.caller,
        "role": _role(call.role) if call.role else None,
        "method": call.method,
        "outcome": call.outcome or None,
        "request": call.request,
        "player_id": call.player_id or None,
    }


def order_row(order: Order) -> Row:
    return {
        "order_id": order.id,
        "kind": _order_kind(order.kind),
        "player_id": order.player_id,
        "coins": order.coins,
        "transfer_id": order.transfer_id,
        "balance": order.balance,
    }


def key_row(key: ApiKey) -> Row:
    return {
        "name": key.name,
        "state": "live" if key.is_live else "revoked" if key.revoked_at_ms else "expired",
        "scopes": [Scope.Name(scope).removeprefix("SCOPE_").lower() for scope in key.scopes],
        "daily_coins": key.daily_coins or None,
        "created_at": iso(key.created_at_ms),
        "expires_at": iso(key.expires_at_ms),
        "revoked_at": _time(key.revoked_at_ms),
    }


def key_usage_row(key: ApiKey) -> Row:
    is_known = key.HasField("credited_today")
    return {
        "credited_today": key.credited_today if is_known else None,
        "debited_today": key.debited_today if is_known else None,
    }


def pause_row(scope: api.PauseScope) -> Row:
    return {
        "game": BY_API_GAME[scope.game].name if scope.HasField("game") else None,
        "fee": scope.fee if scope.HasField("fee") else None,
    }


def stuck_row(stuck: api.Stuck) -> Row:
    return {
        "since": iso(stuck.since_ms),
        "service": stuck.service,
        "kind": stuck.kind,
        "match_id": stuck.match_id or None,
        "detail": stuck.detail or None,
    }


def void_row(match: MatchSummary) -> Row:
    return {
        "match_id": match.id,
        "ended_at": iso(match.ending.ended_at_ms),
        "players": [player.id or player.name for player in match.players],
        "refund_each": match.format.fee,
        "log": "stand-in" if match.ending.play_missing else "whole",
    }
