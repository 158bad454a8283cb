"""The reports. A trigger empties a note when either of its players is erased."""

from dataclasses import asdict
from datetime import timedelta

from sqlalchemy import bindparam, func, insert, or_, select, update

from cardclash_gateway.reports.model import Cause, Closing, Complaint, Outcome, Report
from cardclash_gateway.tables import player_reports as reports
from cardclash_runtime.database.connections import Connection, Row, Sql
from cardclash_runtime.database.statements import ID
from cardclash_runtime.paging import Page


def _report_of(row: Row) -> Report:
    complaint = Complaint(
        row.match_id, row.reporter_id, row.reported_id, Cause(row.cause), row.note
    )
    if row.outcome is None:
        return Report(row.id, row.at, complaint, None)
    closing = Closing(Outcome(row.outcome), row.closed_at, row.closed_by, row.reason)
    return Report(row.id, row.at, complaint, closing)


_BY_REPORTER = reports.c.reporter_id == bindparam("reporter")
_EARLIER = select(reports.c.id).where(
    _BY_REPORTER,
    reports.c.match_id == bindparam("match"),
    reports.c.reported_id == bindparam("reported"),
)
_MADE_TODAY = select(func.count()).where(
    _BY_REPORTER, reports.c.at > func.now() - timedelta(days=1)
)
_ADD = insert(reports).values(
    {
        name: bindparam(name)
        for name in ("id", "match_id", "reporter_id", "reported_id", "cause", "note")
    }
)


async def earlier_id(sql: Sql, complaint: Complaint) -> str | None:
    who = {"reporter": complaint.reporter_id, "reported": complaint.reported_id}
    found: str | None = await sql.value(_EARLIER, match=complaint.match_id, **who)
    return found


async def made_today(sql: Sql, reporter_id: str) -> int:
    return int(await sql.value(_MADE_TODAY, reporter=reporter_id))


async def add(sql: Sql, report_id: str, complaint: Complaint) -> None:
    await sql.execute(_ADD, id=report_id, **asdict(complaint) | {"cause": complaint.cause.value})


_ABOUT, _AFTER = bindparam("about", type_=ID), bindparam("after", type_=ID)
_IS_OPEN = reports.c.outcome.is_(None)
_SOME = (
    select(reports)
    .where(or_(_ABOUT.is_(None), reports.c.reported_id == _ABOUT))
    .limit(bindparam("most"))
)
_OPEN = _SOME.where(_IS_OPEN, or_(_AFTER.is_(None), reports.c.id > _AFTER)).order_by(reports.c.id)
_CLOSED = _SOME.where(~_IS_OPEN, or_(_AFTER.is_(None), reports.c.id < _AFTER)).order_by(
    reports.c.id.desc()
)


async def page_of(sql: Sql, page: Page, closed: bool, about: str | None) -> list[Report]:
    rows = await sql.fetch(
        _CLOSED if closed else _OPEN, about=about, after=page.id, most=page.limit
    )
    return [_report_of(row) for row in rows]


_IS_IT = reports.c.id == bindparam("report")
_LOCK_REPORT = select(reports).where(_IS_IT).with_for_update()
_CLOSE = (
    update(reports)
    .where(_IS_IT)
    .values(
        outcome=bindparam("how"),
        closed_at=func.now(),
        closed_by=bindparam("by"),
        reason=bindparam("why"),
    )
    .returning(reports)
)


async def lock(sql: Connection, report_id: str) -> Report | None:
    return next(map(_report_of, await sql.fetch(_LOCK_REPORT, report=report_id)), None)


async def close(sql: Sql, report_id: str, outcome: Outcome, by: str, reason: str) -> Report:
    [row] = await sql.fetch(_CLOSE, report=report_id, how=outcome.value, by=by, why=reason)
    return _report_of(row)


_COUNT_OPEN = select(func.count()).where(_IS_OPEN)


async def count_open(sql: Sql) -> int:
    return int(await sql.value(_COUNT_OPEN))
