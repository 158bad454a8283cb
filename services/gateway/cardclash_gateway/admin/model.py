"""What staff may do, what is recorded of it, and what it does to an account."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from cardclash_gateway.identity.model import Account, Role
from cardclash_runtime.errors import invalid
from cardclash_runtime.ids import is_id

ERASED_NAME = "Erased player"

_TRUST = {role: rank for rank, role in enumerate(Role)}


@dataclass(frozen=True, slots=True)
class AdminCall:
    caller: str
    role: Role
    method: str
    changes: bool
    request: str


@dataclass(frozen=True, slots=True)
class RecordedCall:
    id: int
    at: datetime
    call: AdminCall
    outcome: str | None  # None until the call has been answered


@dataclass(frozen=True, slots=True)
class FoundAccount:
    rank: int  # 0 if it was found by its username, which puts it first, and else 1
    account: Account


def acting_role(account: Account | None) -> Role:
    if account is None or account.suspended_at:
        return Role.PLAYER
    return account.role


def may_call(role: Role, needed: Role) -> bool:
    """Each role may do all that those below it may."""
    return _TRUST[role] >= _TRUST[needed]


def is_recorded(role: Role) -> bool:
    # Players' attempts stay out of the record, which anybody could otherwise fill.
    return role is not Role.PLAYER


def admin_call(
    caller: str, role: Role, needed: Role, method: str, fields: Mapping[str, object]
) -> AdminCall:
    # The record is never edited, so a name in it would outlive its account's erasure.
    if (query := fields.get("query")) and not is_id(str(query)):
        fields = {**fields, "query": "(a name)"}
    changes = needed is Role.OPERATOR  # the other roles only read
    return AdminCall(caller, role, method, changes, json.dumps(fields))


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
    return replace(account, role=role)
