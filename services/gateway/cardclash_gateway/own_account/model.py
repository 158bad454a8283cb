"""How often a name may change, and who may have a password reset."""

import hashlib
import hmac
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta

from cardclash_gateway.identity.model import Account, Credentials, Role
from cardclash_runtime.errors import ApiError

RENAMES_AT_ONCE = 3
RENAME_EVERY = timedelta(days=7)
RESET_CODE_LIFE = timedelta(days=1)

# Crockford's base 32, whose letters are not mistaken for one another: 80 bits in all.
_CODE_LETTERS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_CODE_GROUPS, _GROUP_LETTERS = 4, 4
_MISREAD = str.maketrans("OIL", "011")


@dataclass(frozen=True, slots=True)
class ResetCode:
    digest: bytes
    role: Role  # of its account when it was issued: it does not open one that has been promoted


def after_own_rename(paid_off_at: datetime | None, now: datetime) -> datetime:
    """Each rename is a debt of RENAME_EVERY. Gives the time at which all will be paid off."""
    later = max(paid_off_at or now, now) + RENAME_EVERY
    if (wait := later - now - RENAMES_AT_ONCE * RENAME_EVERY) > timedelta(0):
        cause = f"the name can next be changed on {now + wait:%Y-%m-%d}"
        raise ApiError("RATE_LIMITED", cause, wait.total_seconds())
    return later


def after_staff_rename(paid_off_at: datetime | None, now: datetime) -> datetime:
    """So that the player cannot change it straight back."""
    return now + RENAMES_AT_ONCE * RENAME_EVERY


def check_not_erased(account: Account) -> None:
    if account.erased_at:
        raise ApiError("ACCOUNT_ERASED", "the account has been erased")


def credentials_of(account: Account) -> Credentials:
    if account.credentials is None:
        raise ApiError("NO_PASSWORD", "this account has no username and password")
    return account.credentials


def check_may_act_on(account: Account, callers_role: Role) -> None:
    """Or support could take over an operator's account."""
    if account.role is not Role.PLAYER and callers_role is not Role.OPERATOR:
        raise ApiError("FORBIDDEN", "only an operator can do this to staff")


def new_code() -> str:
    return "-".join(
        "".join(secrets.choice(_CODE_LETTERS) for _ in range(_GROUP_LETTERS))
        for _ in range(_CODE_GROUPS)
    )


def code_digest(typed: str) -> bytes:
    plain = "".join(filter(str.isalnum, typed)).upper().translate(_MISREAD)
    return hashlib.sha256(plain.encode()).digest()


def opens(code: ResetCode | None, typed: str, account: Account) -> bool:
    return bool(
        code and code.role is account.role and hmac.compare_digest(code.digest, code_digest(typed))
    )


def wrong_password() -> ApiError:
    return ApiError("WRONG_PASSWORD", "that is not this account's password")


def wrong_code() -> ApiError:
    cause = "that code is not this username's, or it has been used or has expired"
    return ApiError("WRONG_RESET_CODE", cause)
