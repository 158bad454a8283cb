"""The portal's own data, in SQLite."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path


class Database:
    def __init__(self, file: Path) -> None:
        self._file = file
        with self.transaction() as sql:
            sql.executescript(Path(__file__).with_name("schema.sql").read_text())

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Its writes are committed together as the block ends, or not at all."""
        with closing(sqlite3.connect(self._file, timeout=30)) as sql, sql:
            sql.row_factory = sqlite3.Row
            yield sql
