"""The rules of API keys. A rule that refuses raises the ApiError that the caller gets."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from cardclash_gateway.identity.model import MIN_REQUEST_ID_CHARS
from cardclash_runtime.errors import ApiError, invalid
from cardclash_runtime.ids import unix_ms
from cardclash_runtime.numbers import MAX_COINS

DEFAULT_DAILY_COINS = 1_000_000
DEFAULT_LIFE = timedelta(days=365)
LONGEST_LIFE = timedelta(days=3653)
MAX_KEYS = 100  # that are not revoked

_PREFIX = "cardclash_key_"
_BEARER = re.compile(rf"(?i:bearer) +({_PREFIX}\S*)")
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,39}")


class Scope(StrEnum):
    COINS = "coins"
    SESSIONS = "sessions"
    FEED = "feed"


@dataclass(frozen=True, slots=True)
class Terms:
    """What an operator chooses."""

    name: str
    scopes: frozenset[str]  # a later version may know more than `Scope` does
    daily_coins: int
    expires_at: datetime


@dataclass(frozen=True, slots=True)
class ApiKey:
    id: str
    terms: Terms
    created_at: datetime
    revoked_at: datetime | None
    read_at: datetime  # by the database's clock, so that all gateways agree on the expiry

    @property
    def is_live(self) -> bool:
        return not self.revoked_at and self.read_at < self.terms.expires_at


def new_terms(
    name: str,
    scopes: Collection[Scope],
    daily_coins: int | None,
    expires_at_ms: int | None,
    now: datetime,
) -> Terms:
    if not _NAME.fullmatch(name):
        raise invalid(
            "a key's name is 1 to 40 of a-z, 0-9, '.', '_' and '-', "
            "and starts with a letter or a digit"
        )
    if not scopes:
        raise invalid(f"a key needs one or more scopes: {', '.join(Scope)}")
    if daily_coins is None:
        daily_coins = DEFAULT_DAILY_COINS if Scope.COINS in scopes else 0
    elif Scope.COINS not in scopes:
        raise invalid("a daily cap on coins needs the coins scope")
    elif not 0 < daily_coins <= MAX_COINS:
        raise invalid(f"the daily cap must be 1 to {MAX_COINS:,} coins")
    life = DEFAULT_LIFE
    if expires_at_ms is not None:
        if not unix_ms(now) < expires_at_ms <= unix_ms(now + LONGEST_LIFE):
            raise invalid("a key's expiry must be in the future, and at most ten years away")
        life = timedelta(milliseconds=expires_at_ms - unix_ms(now))
    return Terms(name, frozenset(scope.value for scope in scopes), daily_coins, now + life)


def new_token(secret: str, request_id: str, request: bytes) -> str:
    """A repeat of a request gives the same token, which is stored nowhere."""
    if 0 < len(request_id) < MIN_REQUEST_ID_CHARS:
        raise invalid(f"request_id must be random, with {MIN_REQUEST_ID_CHARS} characters or more")
    seed = request if request_id else secrets.token_bytes(32)
    return _PREFIX + hmac.new(secret.encode(), b"api key\0" + seed, "sha256").hexdigest()


def check_room(name: str, others: Collection[ApiKey]) -> None:
    """`others` are the keys that are not revoked."""
    if any(other.terms.name == name for other in others):
        raise ApiError("KEY_NAME_TAKEN", f"there is a key named {name}; revoke it, or use another")
    if len(others) >= MAX_KEYS:
        raise ApiError("LIMIT_REACHED", f"there are {MAX_KEYS} keys already; revoke one")


def digest_of(token: str) -> bytes:
    """All that is stored of a token. With 256 random bits it needs no slow hash."""
    return hashlib.sha256(token.encode(errors="replace")).digest()


def offered_digest(authorization: str) -> bytes | None:
    """None unless the header holds what is meant as an API key."""
    found = _BEARER.fullmatch(authorization.strip())
    return digest_of(found[1]) if found else None


def without_tokens(text: str) -> str:
    """For a token that was pasted where a name or a reason belongs."""
    return re.sub(rf"{_PREFIX}[0-9a-f]+", "(a token)", text)


def require_live(key: ApiKey | None) -> ApiKey:
    if key is None:
        raise ApiError("TOKEN_INVALID", "this server has no such API key")
    if key.revoked_at:
        raise ApiError("TOKEN_INVALID", f"the API key {key.terms.name} has been revoked")
    if not key.is_live:
        raise ApiError("TOKEN_EXPIRED", f"the API key {key.terms.name} has expired")
    return key
