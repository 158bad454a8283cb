"""Adds up a player's newest entries, day by day."""

from datetime import date, timedelta

from sqlalchemy import Date, Text, bindparam, func, select, text

from cardclash_runtime.database.connections import Sql
from cardclash_wallet.results.model import Result

_TODAY = select(func.current_date())
# An account's entries have no index by time. So first find the newest one that is too old.
_DAYS = text("""
    WITH newest AS (
        SELECT transfer_id, at, kind, match_id, amount FROM wallet.entries
        WHERE account = :name AND balance IS NOT NULL
        ORDER BY transfer_id DESC LIMIT :most
    ), too_old AS (
        SELECT place FROM (SELECT at, row_number() OVER () AS place FROM newest) numbered
        WHERE at < :since LIMIT 1
    )
    SELECT at::date AS day, count(*) AS entries, count(*) FILTER (WHERE kind = 'fee') AS matches,
        coalesce(-sum(amount) FILTER (WHERE kind = 'fee'), 0)::bigint AS fees,
        coalesce(-sum(amount) FILTER (WHERE kind = 'entry'), 0)::bigint AS entered,
        coalesce(
            sum(amount) FILTER (WHERE match_id IS NOT NULL OR kind IN ('entry', 'prize')), 0
        )::bigint AS net
    FROM (SELECT * FROM newest LIMIT (SELECT place - 1 FROM too_old)) recent
    GROUP BY day ORDER BY day""").bindparams(
    bindparam("name", type_=Text), bindparam("since", type_=Date)
)


async def today(sql: Sql) -> date:
    day: date = await sql.value(_TODAY)
    return day


async def days_since(sql: Sql, name: str, since: date, most: int) -> tuple[list[Result], date]:
    """The days of its newest `most` entries, and the first day from which none is missing."""
    rows = await sql.fetch(_DAYS, name=name, since=since, most=most)
    is_cut = sum(row.entries for row in rows) == most
    known_from = rows[0].day + timedelta(days=1) if is_cut else since
    return [Result(r.day, r.matches, r.fees, r.net, r.entered) for r in rows], known_from
