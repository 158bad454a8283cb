"""Checks the ledger continuously, at a cost that does not grow with its history.

Each run looks at three bounded sets of transfers and accounts:

- the newest, which is where a bug would show;
- the suspects: whatever anyone but the wallet has written, which a trigger notes, and whatever
  was wrong last time;
- the next stretch of a lap round everything, for damage that no trigger saw.
"""

import math
import time
from collections import deque
from typing import NamedTuple

import structlog

from cardclash_runtime.database.connections import Connection, Database, columns
from cardclash_wallet import metrics

LAP_ENTRIES = 1000
LAP_ACCOUNTS = 250
_NEWEST_ENTRIES = 20_000
_TRANSFERS_BEFORE_START = 500  # which the replica before this one may not have lived to check
_SUSPECTS = 1000
_LOGGED = 20
_BEFORE_ALL = -(2**63)

_CANDIDATES = f"""
    SELECT
        ARRAY(
            SELECT transfer_id FROM wallet.entries
            WHERE transfer_id > coalesce($1, newest - {_TRANSFERS_BEFORE_START})
            ORDER BY transfer_id DESC LIMIT {_NEWEST_ENTRIES}
        ) AS newest,
        ARRAY(
            SELECT transfer_id FROM wallet.entries WHERE transfer_id > lap.transfer_id
            ORDER BY transfer_id LIMIT {LAP_ENTRIES}
        ) AS transfers,
        ARRAY(
            SELECT account FROM wallet.accounts WHERE account > lap.account
            ORDER BY account LIMIT {LAP_ACCOUNTS}
        ) AS accounts,
        newest AS last_transfer
    FROM wallet.lap, coalesce(pg_sequence_last_value('wallet.transfer_ids'), 0) newest"""

# LATERAL with OFFSET 0 holds the planner to an index look-up for each, whatever its statistics say.
_FAULTS = """
    WITH entry AS (
        SELECT e.*, e.account <> 'mint' AND e.account NOT LIKE 'pot:%' AS has_balance
        FROM unnest($1::bigint[]) id,
            LATERAL (SELECT * FROM wallet.entries WHERE transfer_id = id OFFSET 0) e
    )
    SELECT transfer_id, NULL AS account, 'its entries do not sum to zero'
    FROM entry GROUP BY transfer_id HAVING sum(amount) <> 0
    UNION ALL
    SELECT transfer_id, NULL, 'it does not follow from the balance before it of ' || account
    FROM entry WHERE has_balance AND balance IS DISTINCT FROM amount::numeric + coalesce((
        SELECT balance FROM wallet.entries
        WHERE account = entry.account AND balance IS NOT NULL AND transfer_id < entry.transfer_id
        ORDER BY transfer_id DESC LIMIT 1
    ), 0)
    UNION ALL
    SELECT transfer_id, NULL, 'the ledger has other coins in ' || account || ' than it should'
    FROM entry WHERE account LIKE 'pot:%' AND (
        SELECT sum(amount) FILTER (WHERE account = entry.account) FROM wallet.entries
        WHERE match_id = entry.match_id
    ) IS DISTINCT FROM
        coalesce((SELECT coins FROM wallet.open_pots WHERE match_id = entry.match_id), 0)
    UNION ALL
    SELECT transfer_id, NULL, 'no grant or adjustment on record explains it'
    FROM entry WHERE account = 'mint' AND -amount::numeric IS DISTINCT FROM
        (SELECT amount FROM wallet.credits WHERE transfer_id = entry.transfer_id)
    UNION ALL
    SELECT NULL, name, 'its balance is not that of its last entry'
    FROM (SELECT account FROM entry WHERE has_balance UNION SELECT unnest($2::text[])) own (name)
    WHERE coalesce((SELECT balance FROM wallet.accounts WHERE account = name), 0) <> coalesce((
        SELECT balance FROM wallet.entries WHERE account = name AND balance IS NOT NULL
        ORDER BY transfer_id DESC LIMIT 1
    ), 0)"""

_RECORD = """
    WITH cleared AS (DELETE FROM wallet.suspects WHERE id = ANY($1::bigint[])),
    moved AS (UPDATE wallet.lap SET transfer_id = $4, account = $5)
    INSERT INTO wallet.suspects (transfer_id, account)
    SELECT * FROM unnest($2::bigint[], $3::text[])"""

log = structlog.get_logger()


class Suspect(NamedTuple):
    """A transfer or an account."""

    transfer_id: int | None
    account: str | None


class LedgerCheck:
    def __init__(self, db: Database) -> None:
        self._db = db
        # A transfer takes its id before it commits, so the newest reach back two runs.
        self._last_transfers: deque[int | None] = deque([None], maxlen=2)
        self._faults: dict[Suspect, str] = {}
        self._checked_at_s = -math.inf
        metrics.LEDGER_CHECK_AGE.set_function(lambda: time.monotonic() - self._checked_at_s)

    async def run(self) -> dict[Suspect, str]:
        """Returns what is wrong, and why. Replicas share the suspects, so they agree."""
        async with self._db.connection() as sql:
            faults = await self._check(sql)
        for suspect in [new for new in faults if new not in self._faults][:_LOGGED]:
            log.error("the ledger is wrong", cause=faults[suspect], **suspect._asdict())
        if self._faults and not faults:
            log.info("the ledger is right again")
        self._faults, self._checked_at_s = faults, time.monotonic()
        metrics.LEDGER_FAULTS.set(len(faults))
        metrics.LEDGER_CHECKS.inc()
        return faults

    async def _check(self, sql: Connection) -> dict[Suspect, str]:
        # Suspects are read before they are checked, so one noted meanwhile stays for the next run.
        rows = await sql.fetch(
            f"SELECT id, transfer_id, account FROM wallet.suspects ORDER BY id LIMIT {_SUSPECTS}"
        )
        noted = {number: Suspect(transfer_id, account) for number, transfer_id, account in rows}
        [(newest, transfers, accounts, last)] = await sql.fetch(
            _CANDIDATES, self._last_transfers[0]
        )
        # One statement, and so one snapshot: a transfer that commits meanwhile is no fault.
        found = await sql.fetch(
            _FAULTS,
            list({*newest, *transfers, *(s.transfer_id for s in noted.values())} - {None}),
            list({*accounts, *(s.account for s in noted.values())} - {None}),
        )
        faults = {Suspect(transfer_id, account): cause for transfer_id, account, cause in found}
        await sql.execute(
            _RECORD,
            [number for number, suspect in noted.items() if suspect not in faults],
            *columns(faults.keys() - noted.values() if len(noted) < _SUSPECTS else (), 2),
            transfers[-1] if len(transfers) == LAP_ENTRIES else _BEFORE_ALL,
            accounts[-1] if len(accounts) == LAP_ACCOUNTS else "",
        )
        self._last_transfers.append(last)
        return faults
