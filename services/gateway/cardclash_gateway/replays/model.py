"""A link's code, and how many links a player may make."""

import re
import secrets
from dataclasses import dataclass
from datetime import datetime

from cardclash_runtime.errors import ApiError

LINKS_PER_DAY = 100

_CODE = re.compile("[0-9a-f]{32}")


@dataclass(frozen=True)
class Link:
    code: str
    player_id: str
    match_id: str
    shared_at: datetime


def new_code() -> str:
    return secrets.token_hex(16)


def is_code(text: str) -> bool:
    return bool(_CODE.fullmatch(text))


def limit_refusal(made_today: int) -> ApiError | None:
    if made_today >= LINKS_PER_DAY:
        return ApiError("LIMIT_REACHED", f"you may make at most {LINKS_PER_DAY} links in 24 hours")
    return None


def no_such_link() -> ApiError:
    # The same for one that has been ended, so that nobody learns why.
    return ApiError("NO_SUCH_MATCH", "no replay is shared with that code")
