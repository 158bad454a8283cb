"""Ids, and the clocks."""

import os
import re
import time
from datetime import datetime
from functools import cache

# Every id lies between these.
FIRST_ID = "00000000-0000-0000-0000-000000000000"
LAST_ID = "ffffffff-ffff-ffff-ffff-ffffffffffff"

_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def steady_ms(monotonic_s: float) -> int:
    """That moment by the wall clock as this process first found it, however it is set later."""
    return round(1000 * monotonic_s) + _monotonic_epoch_ms()


@cache
def _monotonic_epoch_ms() -> int:
    return now_ms() - round(1000 * time.monotonic())


def unix_ms(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)


def new_id() -> str:
    """A version 7 UUID. These sort by time, so an index grows at one end whatever its size."""
    at, rest = f"{now_ms():012x}", os.urandom(9).hex()
    return f"{at[:8]}-{at[8:]}-7{rest[:3]}-a{rest[3:6]}-{rest[6:]}"


def first_id_at(at_ms: int) -> str:
    """Ids made before that time sort below this one."""
    at = f"{at_ms:012x}"
    return f"{at[:8]}-{at[8:]}{FIRST_ID[13:]}"


def id_time_ms(made: str) -> int:
    return int(made[:13].replace("-", ""), 16)


def is_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def is_made_here(text: str) -> bool:
    """Whether it has the form that `new_id` gives."""
    return is_id(text) and text[14] + text[19] == "7a"
