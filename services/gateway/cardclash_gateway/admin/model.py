"""What staff may do, what is recorded of it, and what it does to an account."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from cardclash_gateway.identity.model import Account, Role
from cardclash_gateway.keys.model import Scope, without_tokens
from cardclash_runtime.errors import ApiError, invalid
from cardclash_runtime.ids import is_made_here

ERASED_NAME = "Erased player"

_TRUST = {role: rank for rank, role in enumerate(Role)}


@dataclass(frozen=True, slots=True)
class Need:
    """What a call asks of its caller."""

    role: Role  # or any above it
    scope: Scope | None = None  # with which an API key may make it
    # Secrets and personal data: the record is never edited, so they would outlive an erasure.
    unrecorded: tuple[str, ...] = ()
    # For a read that its caller repeats all day: one is recorded for each value of this field.
    recorded_hourly_by: str = ""
    # It changes things, though support may make it. So auditors may not: they change nothing.
    changes: bool = False


@dataclass(frozen=True, slots=True)
class AdminCall:
    caller: str
    role: Role  # PLAYER for an API key, since release 0.1.0 fails on a role that it does not know
    method: str
    changes: bool
    request: str


@dataclass(frozen=True, slots=True)
class RecordedCall:
    id: int
    at: datetime
    call: AdminCall
    outcome: str | None  # None until the call has been answered
    player_id: str | None  # whose account it opened or made


@dataclass(frozen=True, slots=True)
class FoundAccount:
    rank: int  # 0 if it was found by its username, which puts it first, and else 1
    account: Account


def acting_role(account: Account | None) -> Role:
    # The portal can get a linked account's session, so no role counts on one, whoever gave it.
    if account is None or account.suspended_at or account.link:
        return Role.PLAYER
    return account.role


def may_call(role: Role, needed: Role) -> bool:
    """Each role may do all that those below it may."""
    return _TRUST[role] >= _TRUST[needed]


def why_forbidden(need: Need, role: Role, scopes: Collection[str] | None) -> ApiError | None:
    """`scopes` is None unless the caller is an API key."""
    if scopes is None and need.changes and role is Role.AUDITOR:
        cause = f"an auditor changes nothing: this needs the {need.role} or the operator role"
    elif scopes is None:
        cause = "" if may_call(role, need.role) else f"this needs the {need.role} role"
    elif need.scope is None:
        cause = f"no API key can do this: it needs the {need.role} role"
    else:
        cause = "" if need.scope in scopes else f"this needs a key with the {need.scope} scope"
    return ApiError("FORBIDDEN", cause) if cause else None


def is_recorded(role: Role) -> bool:
    # Players' attempts stay out of the record, which anybody could otherwise fill.
    return role is not Role.PLAYER


def admin_call(
    caller: str, role: Role, need: Need, method: str, fields: Mapping[str, object]
) -> AdminCall:
    # The record is never edited, so a name in it would outlive its account's erasure.
    # So would a provider's subject, which is often a UUID.
    if (query := fields.get("query")) and not is_made_here(str(query)):
        fields = {**fields, "query": "(a name)"}
    fields = {**fields, **{name: "(left out)" for name in need.unrecorded if fields.get(name)}}
    # A portal asks for a session at every visit.
    changes = need.changes or (need.role is Role.OPERATOR and need.scope is not Scope.SESSIONS)
    return AdminCall(caller, role, method, changes, without_tokens(json.dumps(fields)))


def require_reason(reason: str) -> None:
    if not reason.strip():
        raise invalid("reason is required")


def suspend(account: Account, now: datetime) -> Account:
    return replace(account, suspended_at=account.suspended_at or now)


def lift_suspension(account: Account) -> Account:
    if account.erased_at:
        raise invalid("the account has been erased, which cannot be undone")
    return replace(account, suspended_at=None)


def erase(account: Account, now: datetime) -> Account:
    """The id stays, since the logs and the ledger refer to it."""
    return Account(
        id=account.id,
        name=ERASED_NAME,
        created_at=account.created_at,
        suspended_at=account.suspended_at or now,
        erased_at=account.erased_at or now,
    )


def give_role(account: Account, role: Role) -> Account:
    if account.credentials is None and role is not account.role:
        raise invalid("only an account with a username and a password can have a role")
    if account.link and role is not Role.PLAYER:
        raise invalid("a linked account cannot have a role, since the portal can sign in to it")
    return replace(account, role=role)
