"""The log that stands in for a damaged one: a start, and an ending that refunds the fees.

Its seed marks it. A field for that would keep earlier releases from verifying any export.
"""

import hashlib
from collections.abc import Iterable

from cardclash_engine.table.events import MatchStarted

_MARK = b"stand-in for log"


def seed_for(damaged_rows: Iterable[bytes]) -> bytes:
    """It pins the rows that it stands in for."""
    return _MARK + hashlib.sha256(b"".join(damaged_rows)).digest()[: len(_MARK)]


def is_stand_in(start: MatchStarted) -> bool:
    return start.seed.startswith(_MARK)
