"""What the wallet holds about a player."""

from sqlalchemy import Text, case, cast, literal, select

from cardclash_runtime.service.personal import PLAYER, Holding, microseconds
from cardclash_wallet import tables
from cardclash_wallet.tables import (
    accounts,
    credits,
    entries,
    exclusions,
    filled_orders,
    pool_entries,
    pool_transfers,
)

_ACCOUNT = literal("player:") + cast(PLAYER, Text)
_SHOWN_NOTE = case((credits.c.note_is_shown, credits.c.note)).label("note")

HOLDINGS = (
    Holding(
        "coins",
        select(*(column for column in accounts.c if column.name != "hold_reason")).where(
            accounts.c.account == _ACCOUNT
        ),
        (accounts, tables.suspects, tables.lap),
    ),
    Holding(
        "self_exclusion",
        select(exclusions.c.at, exclusions.c.until).where(exclusions.c.account == _ACCOUNT),
        (exclusions,),
    ),
    Holding(
        "transfer",
        select(entries, _SHOWN_NOTE, filled_orders.c.order_id)
        .add_columns(pool_transfers.c.pool_id.label("tournament_id"))
        .outerjoin(pool_transfers, pool_transfers.c.transfer_id == entries.c.transfer_id)
        .outerjoin(credits, credits.c.transfer_id == entries.c.transfer_id)
        .outerjoin(filled_orders, filled_orders.c.transfer_id == entries.c.transfer_id)
        .where(entries.c.account == _ACCOUNT, entries.c.balance.is_not(None)),
        (entries, credits, filled_orders, tables.pots, tables.open_pots, tables.seals.leaves),
        entries.c.transfer_id,
    ),
    Holding(
        "pool_entry",
        select(
            *pool_entries.c["entry_id", "at", "refusal", "cause"],
            pool_entries.c.pool_id.label("tournament_id"),
        ).where(pool_entries.c.account == _ACCOUNT),
        (pool_entries, tables.held_entries, tables.pool_closes),
        microseconds(pool_entries.c.at),
    ),
)
