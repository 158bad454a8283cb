"""Finds what the check is to look at, looks at it, and keeps its place."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Select,
    Text,
    any_,
    bindparam,
    delete,
    func,
    insert,
    literal_column,
    select,
    text,
    update,
)

from cardclash_runtime.database.connections import Sql
from cardclash_runtime.database.statements import Rows, array
from cardclash_wallet.ledger.check.model import (
    LAP_ACCOUNTS,
    LAP_ENTRIES,
    MAX_SUSPECTS,
    Candidates,
    Lap,
    Suspect,
)
from cardclash_wallet.tables import accounts, entries, lap, suspects

_NEWEST_ENTRIES = 20_000
_TRANSFERS_BEFORE_START = 500  # which the replica before this one may not have lived to check

_NOTED = select(suspects).order_by(suspects.c.id).limit(MAX_SUSPECTS)


async def noted_suspects(sql: Sql) -> dict[int, Suspect]:
    """The oldest, by the numbers of their notes."""
    return {row.id: Suspect(row.transfer_id, row.account) for row in await sql.fetch(_NOTED)}


def _first(count: int, query: Select[Any]) -> ColumnElement[Any]:
    # A bound limit would leave the planner to guess how much of the table is read.
    return func.array(query.limit(literal_column(str(count))).scalar_subquery())


_last_id = func.pg_sequence_last_value(literal_column("'wallet.transfer_ids'"), type_=BigInteger)
_place = select(lap, func.coalesce(_last_id, 0).label("last_id")).subquery("place")
_newest_after = func.coalesce(
    bindparam("after", type_=BigInteger), _place.c.last_id - _TRANSFERS_BEFORE_START
)
_id, _name = entries.c.transfer_id, accounts.c.account
_newest = select(_id).where(_id > _newest_after).order_by(_id.desc())
_lap_transfers = select(_id).where(_id > _place.c.transfer_id).order_by(_id)
_lap_accounts = select(_name).where(_name > _place.c.account).order_by(_name)
_CANDIDATES = select(
    _first(_NEWEST_ENTRIES, _newest).label("newest"),
    _first(LAP_ENTRIES, _lap_transfers).label("transfers"),
    _first(LAP_ACCOUNTS, _lap_accounts).label("names"),
    _place.c.last_id,
)


async def candidates(sql: Sql, newest_after: int | None) -> Candidates:
    [row] = await sql.fetch(_CANDIDATES, after=newest_after)
    return Candidates(row.newest, row.transfers, row.names, row.last_id)


# LATERAL with OFFSET 0 holds the planner to an index look-up for each, whatever its statistics say.
_FAULTS = text("""
    WITH entry AS (
        SELECT e.*,
            e.account <> 'mint' AND e.account NOT LIKE ALL ('{pot:%,pool:%}') AS has_balance
        FROM unnest(:transfer_ids) id,
            LATERAL (SELECT * FROM wallet.entries WHERE transfer_id = id OFFSET 0) e
    ), pooled AS (
        SELECT transfer_id, account, (
            SELECT pool_id FROM wallet.pool_transfers
            WHERE transfer_id = entry.transfer_id AND 'pool:' || pool_id = entry.account
        ) AS pool_id
        FROM entry WHERE account LIKE 'pool:%'
    )
    SELECT transfer_id, NULL AS account, 'its entries do not sum to zero' AS cause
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
    SELECT transfer_id, NULL, 'no pool on record explains it' FROM pooled WHERE pool_id IS NULL
    UNION ALL
    SELECT unnest(ids), NULL, 'the ledger has other coins in pool:' || pool_id || ' than it should'
    FROM (
        SELECT pool_id, array_agg(transfer_id) AS ids FROM pooled
        WHERE pool_id IS NOT NULL GROUP BY pool_id
    ) pool WHERE (
        SELECT sum(amount) FROM wallet.pool_transfers t, LATERAL (
            SELECT amount FROM wallet.entries
            WHERE transfer_id = t.transfer_id AND account = 'pool:' || t.pool_id OFFSET 0
        ) moved WHERE t.pool_id = pool.pool_id
    ) IS DISTINCT FROM coalesce((
        SELECT house_coins + fee * (
            SELECT count(*) FROM wallet.held_entries h WHERE h.pool_id = pool.pool_id
        )
        FROM wallet.open_pools o JOIN wallet.pools USING (pool_id) WHERE o.pool_id = pool.pool_id
    ), 0)
    UNION ALL
    SELECT transfer_id, NULL, 'no grant or adjustment on record explains it'
    FROM entry WHERE account = 'mint' AND -amount::numeric IS DISTINCT FROM
        (SELECT amount FROM wallet.credits WHERE transfer_id = entry.transfer_id)
    UNION ALL
    SELECT transfer_id, NULL, 'no refund on record explains it'
    FROM entry WHERE kind = 'adjustment' AND match_id IS NOT NULL AND amount < 0
        AND -amount::numeric IS DISTINCT FROM
            (SELECT coins FROM wallet.refunded_matches WHERE transfer_id = entry.transfer_id)
    UNION ALL
    SELECT NULL, name, 'its balance is not that of its last entry'
    FROM (SELECT account FROM entry WHERE has_balance UNION SELECT unnest(:names)) own (name)
    WHERE coalesce((SELECT balance FROM wallet.accounts WHERE account = name), 0) <> coalesce((
        SELECT balance FROM wallet.entries WHERE account = name AND balance IS NOT NULL
        ORDER BY transfer_id DESC LIMIT 1
    ), 0)""").bindparams(array("transfer_ids", BigInteger), array("names", Text))


async def find_faults(
    sql: Sql, transfer_ids: Iterable[int], names: Iterable[str]
) -> dict[Suspect, str]:
    """One statement, and so one snapshot: a transfer that commits meanwhile is no fault."""
    rows = await sql.fetch(_FAULTS, transfer_ids=list(transfer_ids), names=list(names))
    return {Suspect(row.transfer_id, row.account): row.cause for row in rows}


_NEW = Rows("new_suspects", transfer_id=BigInteger, account=Text)
_CLEAR = delete(suspects).where(suspects.c.id == any_(array("cleared", BigInteger)))
_MOVE = update(lap).values(transfer_id=bindparam("lap_transfer"), account=bindparam("lap_account"))
_NOTE = insert(suspects).from_select(["transfer_id", "account"], select(_NEW.table))
_RECORD = _NOTE.add_cte(_CLEAR.cte("sound"), _MOVE.cte("moved"))


async def record(sql: Sql, cleared: list[int], new: Iterable[Suspect], reached: Lap) -> None:
    await sql.execute(
        _RECORD,
        cleared=cleared,
        lap_transfer=reached.transfer_id,
        lap_account=reached.account,
        **_NEW.bind((suspect.transfer_id, suspect.account) for suspect in new),
    )
