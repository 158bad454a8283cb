"""What a webhook may be, and how its progress through a log is kept."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from urllib.parse import urlsplit

from cardclash_proto.v1.feed_pb2 import FeedEvent
from cardclash_runtime.errors import invalid
from cardclash_seal.checkpoints import Log
from cardclash_seal.cursors import NOW, Cursor
from cardclash_seal.errors import MalformedError

MAX_WEBHOOKS = 20
MAX_BATCH = 100
MAX_OVERLAP_HOURS = 720
LONGEST_BACKOFF_S = 60

_NAME = re.compile(r"[a-z0-9_-]{1,64}")
# Nothing that two parsers could read as two hosts.
_URL = re.compile(
    r"https?://([a-z0-9_.-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?([/?][!\"$-\[\]-~]*)?", re.I | re.A
)
_LOOPBACK = re.compile(r"localhost|127(\.[0-9]{1,3}){3}|::1")
_MAX_ERROR_CHARS = 400


@dataclass(frozen=True, slots=True)
class Webhook:
    id: str
    name: str
    url: str
    batch: int
    created_at: datetime
    secret: bytes = field(repr=False)  # encrypted, as is the old one
    request_id: str
    old_secret: bytes | None = field(repr=False)
    old_secret_until: datetime | None


@dataclass(frozen=True, slots=True)
class Progress:
    """See WebhookProgress in webhooks.proto."""

    cursor: str = ""
    behind: int = 0
    waiting_since_ms: int = 0
    failures: int = 0
    error: str = ""
    delivered_at_ms: int = 0


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise invalid("a webhook's name is 1 to 64 of a-z, 0-9, `-` and `_`")


def check_url(url: str, *, allow_http: bool) -> None:
    try:
        parts = urlsplit(url)
        is_sound = bool(_URL.fullmatch(url)) and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound:
        raise invalid(
            "url must be as https://HOST[:PORT][/PATH], in ASCII, with no user, space or fragment"
        )
    if parts.scheme == "http" and not (allow_http or _LOOPBACK.fullmatch(parts.hostname or "")):
        raise invalid("url has no TLS: use https, or allow http explicitly")


def starts(logs: Sequence[Log], after: Sequence[str]) -> dict[Log, str]:
    """Where a new webhook begins in each of its logs."""
    followed = logs or list(Log)
    if list(after) == [NOW]:
        return dict.fromkeys(followed, NOW)
    found = dict.fromkeys(followed, "")
    for text in after:
        try:
            log = Cursor.parse(text).log
        except MalformedError as error:
            raise invalid(f"{error}; give cursors, or only `{NOW}`") from None
        if found.get(log) != "":
            raise invalid(f"a cursor of `{log}` is given twice, or that log is not followed")
        found[log] = text
    return found


def advanced(progress: Progress, cursor: str, waiting: Sequence[FeedEvent], more: int) -> Progress:
    """All up to `cursor` is done. `waiting` has been read, and `more` events follow it."""
    if not waiting and not more:
        return Progress(cursor, delivered_at_ms=progress.delivered_at_ms)
    since_ms = waiting[0].filed_at_ms if waiting else progress.waiting_since_ms
    return replace(progress, cursor=cursor, behind=len(waiting) + more, waiting_since_ms=since_ms)


def accepted(progress: Progress, now_ms: int) -> Progress:
    return replace(progress, failures=0, error="", delivered_at_ms=now_ms)


def failed(progress: Progress, cause: str, now_ms: int) -> Progress:
    return replace(
        progress,
        waiting_since_ms=progress.waiting_since_ms or now_ms,
        failures=progress.failures + 1,
        error=cause[:_MAX_ERROR_CHARS],
    )


def backoff_s(failures: int) -> float:
    return min(LONGEST_BACKOFF_S, 1 << min(failures - 1, 10))


def lag_s(progress: Progress, now_ms: int) -> float:
    return max(0, now_ms - progress.waiting_since_ms) / 1000 if progress.waiting_since_ms else 0
