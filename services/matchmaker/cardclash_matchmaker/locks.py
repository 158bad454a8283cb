"""A lock on a player, for rules that span rows and so have no one row to lock."""

from sqlalchemy import Text, bindparam, func, select

from cardclash_runtime.database.connections import Connection

_LOCK = select(func.pg_advisory_xact_lock(func.hashtext(bindparam("player", type_=Text))))


async def lock_players(sql: Connection, *player_ids: str) -> None:
    """Until the transaction ends. Take them before any row's lock, and all in one call."""
    # In one order, so that two cannot wait for each other.
    for player_id in sorted(set(player_ids)):
        await sql.execute(_LOCK, player=player_id)
