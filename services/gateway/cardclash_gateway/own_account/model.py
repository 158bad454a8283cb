"""Who may have a password reset, and who may delete an account."""

import hashlib
import hmac
import secrets
from dataclasses import dataclass
from datetime import timedelta

from cardclash_gateway.identity.model import Account, Credentials, Role
from cardclash_runtime.errors import ApiError

RESET_CODE_LIFE = timedelta(days=1)

# Crockford's base 32, whose letters are not mistaken for one another: 80 bits in all.
_CODE_LETTERS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_CODE_GROUPS, _GROUP_LETTERS = 4, 4
_MISREAD = str.maketrans("OIL", "011")


@dataclass(frozen=True, slots=True)
class ResetCode:
    digest: bytes
    role: Role  # of its account when it was issued: it does not open one that has been promoted


def credentials_of(account: Account) -> Credentials:
    if account.credentials is None:
        raise ApiError("NO_PASSWORD", "this account has no username and password")
    return account.credentials


def check_may_act_on(account: Account, *, by_support: bool) -> None:
    """Or support could take over an operator's account."""
    if by_support and account.role is not Role.PLAYER:
        raise ApiError("FORBIDDEN", "only an operator can do this to staff")


def check_may_delete(account: Account, *, is_held: bool, faces_suspension: bool) -> None:
    """Deleting would wipe out who it was, and a portal's user would come back unmarked."""
    if account.role is not Role.PLAYER:
        raise ApiError("FORBIDDEN", "an operator must first take this account's staff role away")
    if is_held or faces_suspension:
        cause = "staff are looking into this account, so ask whoever runs this server to delete it"
        raise ApiError("FORBIDDEN", cause)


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
