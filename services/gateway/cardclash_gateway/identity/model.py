"""The rules of accounts and sessions. Those of names are in `names.py`.

An account begins as a guest, with credentials, or linked to a user of the provider or the portal. A
guest can become either of the others, once. Each log-in opens a session. Its refresh token buys
short-lived access tokens until the session expires or is revoked.
A rule that refuses raises the ApiError that the caller gets.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import StrEnum

from cardclash_gateway.identity import names
from cardclash_runtime.errors import ApiError, invalid
from cardclash_runtime.periods import in_words

MIN_PASSWORD_CHARS = 8
MAX_PASSWORD_CHARS = 128
MIN_REQUEST_ID_CHARS = 22
MAX_SUBJECT_CHARS = 255
# The issuer of the portal's own user ids. A provider's is a URL, so the two never meet.
PORTAL = "portal"
# A guest's sign-in can be retried for a day.
SIGN_IN_KEY_LIFE = timedelta(hours=25)
# Longer than any access token lives, so that a gateway that starts still learns of a revocation.
EXPIRED_SESSION_LIFE = timedelta(days=2)
# So that deleting a linked account is no way to another welcome grant.
FORMER_LINK_LIFE = timedelta(days=90)
RENAMES_AT_ONCE = 3
RENAME_EVERY = timedelta(days=7)

_CLOCKS_DISAGREE_S = 300


class Role(StrEnum):
    """From the least to the most trusted."""

    PLAYER = "player"
    SUPPORT = "support"
    AUDITOR = "auditor"
    OPERATOR = "operator"


@dataclass(frozen=True, slots=True)
class Credentials:
    username: str
    username_key: str
    password_hash: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Link:
    """A user whom the OpenID provider, or the portal, vouches for."""

    issuer: str
    subject: str


@dataclass(frozen=True, slots=True)
class NewAccount:
    name: str
    credentials: Credentials | None = None
    sign_in_key: bytes | None = None
    link: Link | None = None
    may_get_grant: bool = True


@dataclass(frozen=True, slots=True)
class FormerLink:
    """What is remembered of a user whose linked account was erased."""

    is_excluded: bool


@dataclass(frozen=True, slots=True)
class Account:
    id: str
    name: str
    created_at: datetime
    credentials: Credentials | None = None  # None for a guest, and once erased
    sign_in_key: bytes | None = None
    role: Role = Role.PLAYER
    suspended_at: datetime | None = None
    erased_at: datetime | None = None
    link: Link | None = None

    @property
    def is_guest(self) -> bool:
        return not (self.credentials or self.link or self.erased_at)

    @property
    def username(self) -> str:
        return self.credentials.username if self.credentials else ""


@dataclass(frozen=True, slots=True)
class Session:
    id: str
    account: Account
    is_revoked: bool = False


@dataclass(frozen=True, slots=True)
class WalletOpening:
    player_id: str
    with_grant: bool


def token_invalid() -> ApiError:
    return ApiError("TOKEN_INVALID", "the token is not valid; sign in again")


def suspended(until: datetime | None = None) -> ApiError:
    end = f" until {in_words(until)}" if until else ""
    return ApiError("SUSPENDED", f"this account is suspended{end}")


def wrong_credentials() -> ApiError:
    return ApiError("WRONG_CREDENTIALS", "no account has that username and password")


def no_such_player() -> ApiError:
    return ApiError("NO_SUCH_PLAYER", "there is no such player")


def already_registered() -> ApiError:
    return ApiError("ALREADY_REGISTERED", "this account is already registered")


def disabled(cause: str) -> ApiError:
    return ApiError("SIGN_IN_DISABLED", cause)


def no_provider() -> ApiError:
    return disabled("this server has no OpenID provider")


def new_guest(request_id: str, typed_name: str) -> NewAccount:
    # Whoever repeats the request gets the account, so its id is as good as a password.
    if 0 < len(request_id) < MIN_REQUEST_ID_CHARS:
        raise invalid(f"request_id must be random, with {MIN_REQUEST_ID_CHARS} characters or more")
    name = names.display_name(typed_name) if typed_name.strip() else names.guest_name()
    return NewAccount(name, sign_in_key=_digest(request_id, typed_name) if request_id else None)


def earns_welcome_grant(sign_ups_today: int, grants_per_address: int) -> bool:
    """`sign_ups_today` are those from the new account's address, itself included."""
    return sign_ups_today <= grants_per_address


def name_on_registering(typed_name: str, username: str, *, is_guest: bool) -> str | None:
    """None if a guest keeps the name that it has."""
    if chosen := typed_name.strip():
        return names.display_name(chosen)
    return None if is_guest else names.display_name(username)


def check_new_password(password: str) -> None:
    if not MIN_PASSWORD_CHARS <= len(password) <= MAX_PASSWORD_CHARS:
        raise ApiError(
            "INVALID_PASSWORD",
            f"a password is {MIN_PASSWORD_CHARS} to {MAX_PASSWORD_CHARS} characters",
        )


def check_may_register(caller: Account, typed_username: str) -> None:
    """With its own username, a registered caller may be repeating itself."""
    own_key = caller.credentials and caller.credentials.username_key
    if not caller.is_guest and own_key != names.username_key(typed_username):
        raise already_registered()


def may_be_repeated_registration(holder: Account, guest_id: str) -> bool:
    """Whether the right password makes registering a taken username a log-in to its `holder`."""
    return guest_id in ("", holder.id)


def register(guest: Account, credentials: Credentials, name: str | None) -> Account:
    if not guest.is_guest:
        raise already_registered()
    # From now on only the password opens the account.
    return replace(guest, name=name or guest.name, credentials=credentials, sign_in_key=None)


def logged_in(account: Account | None, *, allow_passwords: bool) -> Account:
    """`account` is the one whose password was given, if any."""
    if account and (allow_passwords or account.role is not Role.PLAYER):
        return account
    if allow_passwords:
        raise wrong_credentials()
    # The same for a wrong password, so that nobody learns which usernames are staff's.
    raise disabled("only staff may use a password here, and none has that username and password")


def link_for(field_name: str | None, value: str, provider_issuer: str | None) -> Link:
    """`field_name` is the one that a portal's backend has set, to name its user."""
    if field_name is None:
        raise invalid("user_id or subject is required")
    if not is_subject(value):
        raise invalid(f"{field_name} must be 1 to {MAX_SUBJECT_CHARS} printable characters")
    if field_name == "user_id":
        return Link(PORTAL, value)
    if provider_issuer is None:
        raise no_provider()
    return Link(provider_issuer, value)


def is_subject(text: str) -> bool:
    return 0 < len(text) <= MAX_SUBJECT_CHARS and text.isprintable()


def check_open_to_portal(account: Account) -> None:
    # No linked account is given a role, except by a replica that knows nothing of links.
    if account.role is not Role.PLAYER:
        raise ApiError("FORBIDDEN", "that account has a staff role, so it needs its password")


def rename(account: Account, name: str) -> Account:
    # An erased account is suspended too, and must get no name back.
    if account.suspended_at:
        raise suspended()
    return replace(account, name=name)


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


def link_if_guest(caller: Account, link: Link, name: str | None) -> Account:
    """A name that the guest chose stays."""
    if caller.suspended_at:
        raise suspended()
    if not caller.is_guest:
        return caller
    kept = (name or names.player_name()) if names.is_guest_name(caller.name) else caller.name
    return replace(caller, name=kept, link=link, sign_in_key=None)


def link_digest(link: Link) -> bytes:
    return _digest(link.issuer, link.subject)


def check_may_return(former: FormerLink | None) -> None:
    """Or deleting an account would shorten its self-exclusion."""
    if former and former.is_excluded:
        cause = (
            "this user deleted an account that was shut off from paid play, and that still holds"
        )
        raise ApiError("SELF_EXCLUDED", cause)


def refresh_digest(refresh_token: str) -> bytes:
    """All that is stored of the token."""
    return _digest(refresh_token)


def check_refresh(session: Session, suspended_until: datetime | None = None) -> None:
    if session.account.erased_at:
        raise ApiError("SUSPENDED", "this account has been deleted")
    # A suspension revokes the sessions too, and is the more useful thing to be told.
    if session.account.suspended_at:
        raise suspended(suspended_until)
    if session.is_revoked:
        raise token_invalid()


class RevokedSessions:
    """The ids of revoked sessions, each for as long as one of its access tokens may be about."""

    def __init__(self, token_life_s: int) -> None:
        self.remember_s = token_life_s + _CLOCKS_DISAGREE_S
        self._learnt_at_s: dict[str, float] = {}  # oldest first

    def __contains__(self, session_id: str) -> bool:
        return session_id in self._learnt_at_s

    def learn(self, session_ids: Iterable[str], now_s: float) -> set[str]:
        """Returns those that are news."""
        news = {session_id for session_id in session_ids if session_id not in self}
        self._learnt_at_s |= dict.fromkeys(news, now_s)
        return news

    def forget_old(self, now_s: float) -> None:
        while self._learnt_at_s:
            oldest, at_s = next(iter(self._learnt_at_s.items()))
            if now_s - at_s < self.remember_s:
                return
            del self._learnt_at_s[oldest]


def _digest(*parts: str) -> bytes:
    return hashlib.sha256("\0".join(parts).encode()).digest()
