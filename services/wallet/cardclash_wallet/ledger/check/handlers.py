"""Runs the check, and tells the logs and the metrics what it found."""

import math
import time
from collections import deque
from dataclasses import asdict

import structlog

from cardclash_runtime.database.connections import Connection, Database
from cardclash_wallet import metrics
from cardclash_wallet.ledger.check import model, store
from cardclash_wallet.ledger.check.model import Suspect

_LOGGED = 20

log = structlog.get_logger()


class LedgerCheck:
    def __init__(self, db: Database) -> None:
        self._db = db
        # A transfer takes its id before it commits, so the newest reach back two runs.
        self._last_transfer_ids: deque[int | None] = deque([None], maxlen=2)
        self._faults: dict[Suspect, str] = {}
        self._checked_at_s = -math.inf
        metrics.LEDGER_CHECK_AGE.set_function(lambda: time.monotonic() - self._checked_at_s)

    async def run(self) -> dict[Suspect, str]:
        """Returns what is wrong, and why. Replicas share the suspects, so they agree."""
        async with self._db.connection() as sql:
            faults = await self._check(sql)
        for suspect in [new for new in faults if new not in self._faults][:_LOGGED]:
            log.error("the ledger is wrong", cause=faults[suspect], **asdict(suspect))
        if self._faults and not faults:
            log.info("the ledger is right again")
        self._faults, self._checked_at_s = faults, time.monotonic()
        metrics.LEDGER_FAULTS.set(len(faults))
        metrics.LEDGER_CHECKS.inc()
        return faults

    async def _check(self, sql: Connection) -> dict[Suspect, str]:
        # Suspects are read before they are checked, so one noted meanwhile stays for the next run.
        noted = await store.noted_suspects(sql)
        candidates = await store.candidates(sql, newest_after=self._last_transfer_ids[0])
        faults = await store.find_faults(
            sql,
            model.transfers_to_check(candidates, noted.values()),
            model.accounts_to_check(candidates, noted.values()),
        )
        await store.record(
            sql,
            model.cleared(noted, faults),
            model.newly_suspect(noted, faults),
            model.lap_after(candidates),
        )
        self._last_transfer_ids.append(candidates.last_transfer_id)
        return faults
