"""The database's clock, for a time that one service writes and another judges."""

from sqlalchemy import BigInteger, func, literal_column, select

from cardclash_runtime.database.connections import Sql

# In a transaction, when that began.
NOW_MS = (
    (func.extract("epoch", func.now()) * literal_column("1000")).cast(BigInteger).label("now_ms")
)

_READ = select(NOW_MS)


async def database_now_ms(sql: Sql) -> int:
    return int(await sql.value(_READ))
