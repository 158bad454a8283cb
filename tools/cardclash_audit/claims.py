"""The endings and transfers that an export holds, until each has met its leaf.

They wait in a temporary database, which spills to disk, so no export is too large for memory.
"""

import json
import sqlite3
from collections.abc import Iterator
from typing import Any, NamedTuple

from cardclash_seal.checkpoints import Log


class Claim(NamedTuple):
    log: Log
    key: str  # a match's id, or a transfer's
    match_id: str
    at_ms: int
    facts: dict[str, Any] | None = None  # what its leaf must say; None if that is not judged


class Claims:
    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript("""
            CREATE TABLE claims (
                log TEXT, key TEXT, at_ms INTEGER, is_met INTEGER, claim TEXT,
                PRIMARY KEY (log, key)) WITHOUT ROWID;
            CREATE INDEX unmet ON claims (log, at_ms) WHERE NOT is_met;
            CREATE TABLE blamed (match_id TEXT PRIMARY KEY)""")

    def close(self) -> None:
        self._db.close()

    def clear(self) -> None:
        self._db.executescript("DELETE FROM claims; DELETE FROM blamed")

    def add(self, claim: Claim) -> bool:
        """False if there is one with its key already."""
        # A file can hold numbers and text that SQLite cannot, so they go in as JSON.
        order = min(max(claim.at_ms, 0), 2**62)
        row = claim.log, ascii(claim.key), order, json.dumps(claim[1:])
        insert = "INSERT OR IGNORE INTO claims VALUES (?, ?, ?, 0, ?)"
        return bool(self._db.execute(insert, row).rowcount)

    def get(self, log: Log, key: str) -> Claim | None:
        return next(self._select(log, "key = ?", ascii(key)), None)

    def meet(self, log: Log, key: str) -> bool:
        """Whether there was such a claim, and it had not been met."""
        update = "UPDATE claims SET is_met = 1 WHERE log = ? AND key = ? AND NOT is_met"
        return bool(self._db.execute(update, (log, ascii(key))).rowcount)

    def blame(self, match_id: str) -> bool:
        """Whether this is the first fault of that match."""
        insert = "INSERT OR IGNORE INTO blamed VALUES (?)"
        return bool(self._db.execute(insert, (ascii(match_id),)).rowcount)

    def unmet(self, log: Log, from_ms: int = 0) -> Iterator[Claim]:
        """Oldest first."""
        return self._select(log, "NOT is_met AND at_ms >= ? ORDER BY at_ms", from_ms)

    def _select(self, log: Log, where: str, value: str | int) -> Iterator[Claim]:
        query = f"SELECT claim FROM claims WHERE log = ? AND {where}"
        return (Claim(log, *json.loads(text)) for (text,) in self._db.execute(query, (log, value)))
