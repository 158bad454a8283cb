"""Who may suspend whom, and when a suspension begins and ends.

A rule that refuses raises the ApiError that the caller gets.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from cardclash_gateway.admin import model as admin
from cardclash_gateway.identity.model import Account, Role
from cardclash_runtime.errors import ApiError, invalid

LONGEST = timedelta(days=3653)
# The caller works out the end by its own clock.
_CLOCKS_DISAGREE = timedelta(minutes=5)


@dataclass(frozen=True, slots=True)
class Terms:
    reason: str
    given_by: str
    by_support: bool = False
    until: datetime | None = None
    waits_for: str | None = None  # a match


@dataclass(frozen=True, slots=True)
class Case:
    """An account may be suspended with no terms: by release 0.1.0, or by its erasure."""

    account: Account
    terms: Terms | None = None


def suspend(case: Case, terms: Terms, now: datetime, support_days: int) -> Case:
    """New terms replace the old ones."""
    if terms.until and not now < terms.until <= now + LONGEST:
        raise invalid("the suspension's end must be in the future, and within ten years")
    if terms.by_support:
        _require_within_supports_reach(case)
        latest = now + timedelta(days=support_days) + _CLOCKS_DISAGREE
        if not support_days:
            raise _needs_an_operator("this server lets support suspend nobody")
        if terms.until is None or terms.until > latest:
            raise _needs_an_operator(f"it does not end within {support_days} days")
    if case.account.erased_at:
        return case
    if terms.waits_for and not case.account.suspended_at:
        return Case(case.account, terms)
    return Case(admin.suspend(case.account, now), replace(terms, waits_for=None))


def lift(case: Case, *, by_support: bool) -> Case:
    if by_support:
        _require_within_supports_reach(case)
    return Case(admin.lift_suspension(case.account))


def after_match(case: Case, match_id: str, now: datetime) -> Case:
    """Unless the suspension has been lifted, replaced or served meanwhile."""
    if case.terms is None or case.terms.waits_for != match_id or _is_served(case.terms, now):
        return case
    return replace(case, account=admin.suspend(case.account, now))


def in_force(case: Case, match_id: str) -> Case:
    """Once the log-ins have been ended. Until then any gateway takes the work up again."""
    if case.terms is None or case.terms.waits_for != match_id or not case.account.suspended_at:
        return case
    return replace(case, terms=replace(case.terms, waits_for=None))


def end_if_served(case: Case, now: datetime) -> Case:
    return lift(case, by_support=False) if case.terms and _is_served(case.terms, now) else case


def _is_served(terms: Terms, now: datetime) -> bool:
    return terms.until is not None and terms.until <= now


def _require_within_supports_reach(case: Case) -> None:
    if case.account.role is not Role.PLAYER:
        raise _needs_an_operator("the account is a member of staff's")
    is_an_operators = not case.terms.by_support if case.terms else case.account.suspended_at
    if is_an_operators:
        raise _needs_an_operator("an operator has suspended the account")


def _needs_an_operator(cause: str) -> ApiError:
    return ApiError("FORBIDDEN", f"{cause}, so this needs the operator role")
