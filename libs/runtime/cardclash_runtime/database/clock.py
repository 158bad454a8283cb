"""The database's clock, for a time that one service writes and another judges."""

from typing import Any

from sqlalchemy import BigInteger, ColumnElement, func, literal_column, or_, select

from cardclash_runtime.database.connections import Sql

# In a transaction, when that began.
NOW_MS = (
    (func.extract("epoch", func.now()) * literal_column("1000")).cast(BigInteger).label("now_ms")
)

_READ = select(NOW_MS)


async def database_now_ms(sql: Sql) -> int:
    return int(await sql.value(_READ))


def is_before(stamp: ColumnElement[Any], limit: ColumnElement[Any]) -> ColumnElement[bool]:
    """Or in the future. Then the clock has been set back, and the wait would grow by that much."""
    return or_(stamp < limit, stamp > func.clock_timestamp())
