"""A player's call to report, and staff's calls to list and close."""

from cardclash_gateway import metrics
from cardclash_gateway.admin.model import require_reason
from cardclash_gateway.admin.staff import Staff
from cardclash_gateway.edge.clients import Client
from cardclash_gateway.edge.route import Route, Routes
from cardclash_gateway.forwarding import Forwarding
from cardclash_gateway.identity.store import lock_unerased
from cardclash_gateway.reports import model, store
from cardclash_gateway.reports.model import Cause, Complaint, Outcome, Report
from cardclash_proto.v1 import reports_pb2 as api
from cardclash_proto.v1.common_pb2 import Player
from cardclash_runtime.bus import match_status
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError, invalid
from cardclash_runtime.ids import new_id, unix_ms
from cardclash_runtime.paging import Page

MEASURE_S = 30

_CAUSES = {api.ReportCause.Value(f"REPORT_CAUSE_{one.name}"): one for one in Cause}
_OUTCOMES = {api.ReportOutcome.Value(f"REPORT_OUTCOME_{one.name}"): one for one in Outcome}


class Reports:
    def __init__(self, db: Database, bus: Bus, staff: Staff, per_day: int) -> None:
        self._db = db
        self._bus = bus
        self._staff = staff
        self._per_day = per_day
        for cause in Cause:
            metrics.REPORTS.labels(cause)
        for outcome in Outcome:
            metrics.REPORTS_CLOSED.labels(outcome)

    def routes(self, forward: Forwarding) -> Routes:
        routes = self._staff.routes(
            {
                api.ListReportsRequest: forward.with_names(self._list),
                api.CloseReportRequest: forward.with_names(self._close),
            }
        )
        routes[api.ReportPlayerRequest] = Route(self._report)
        return routes

    async def measure(self) -> None:
        metrics.OPEN_REPORTS.set(await store.count_open(self._db))

    async def _report(
        self, request: api.ReportPlayerRequest, client: Client
    ) -> api.ReportPlayerResponse:
        if (cause := _CAUSES.get(request.cause)) is None:
            raise invalid(f"cause must be one of {', '.join(one.name for one in Cause)}")
        reporter_id, note = client.identity.player_id, request.note.strip()
        complaint = Complaint(request.match_id, reporter_id, request.player_id, cause, note)
        ending = (await match_status.ask(self._bus, [request.match_id])).ended.get(request.match_id)
        people = [player.id for player in ending.summary.players] if ending else []
        if refusal := model.complaint_refusal(complaint, people):
            raise refusal
        async with self._db.transaction() as sql:
            if len(await lock_unerased(sql, reporter_id, request.player_id)) < 2:
                raise ApiError("NO_SUCH_PLAYER", "that account has been deleted")
            if earlier_id := await store.earlier_id(sql, complaint):
                return api.ReportPlayerResponse(report_id=earlier_id, is_repeat=True)
            if refusal := model.limit_refusal(
                await store.made_today(sql, reporter_id), self._per_day
            ):
                raise refusal
            await store.add(sql, report_id := new_id(), complaint)
        metrics.REPORTS.labels(cause).inc()
        return api.ReportPlayerResponse(report_id=report_id)

    async def _list(
        self, request: api.ListReportsRequest, client: Client
    ) -> api.ListReportsResponse:
        page = Page(request)
        found = await store.page_of(self._db, page, request.closed, request.player_id or None)
        shown, token = page.cut(found, lambda report: (0, report.id))
        return api.ListReportsResponse(reports=map(_as_message, shown), next_page_token=token)

    async def _close(
        self, request: api.CloseReportRequest, client: Client
    ) -> api.CloseReportResponse:
        require_reason(request.reason)
        if (outcome := _OUTCOMES.get(request.outcome)) is None:
            raise invalid("outcome must be UPHELD or DISMISSED")
        staff_id, is_limited = client.identity.player_id, await self._staff.is_limited(client)
        async with self._db.transaction() as sql:
            if (report := await store.lock(sql, request.report_id)) is None:
                raise ApiError("NO_SUCH_REPORT", "there is no report with that id")
            if is_limited and (refusal := model.own_case_refusal(report, staff_id)):
                raise refusal
            if report.closing:
                return api.CloseReportResponse(report=_as_message(report), is_repeat=True)
            report = await store.close(sql, report.id, outcome, staff_id, request.reason)
        metrics.REPORTS_CLOSED.labels(outcome).inc()
        return api.CloseReportResponse(report=_as_message(report))


def _as_message(report: Report) -> api.PlayerReport:
    complaint = report.complaint
    message = api.PlayerReport(
        id=report.id,
        at_ms=unix_ms(report.at),
        match_id=complaint.match_id,
        reporter=Player(id=complaint.reporter_id),
        reported=Player(id=complaint.reported_id),
        cause=api.ReportCause.Value(f"REPORT_CAUSE_{complaint.cause.name}"),
        note=complaint.note,
    )
    if closing := report.closing:
        message.outcome = api.ReportOutcome.Value(f"REPORT_OUTCOME_{closing.outcome.name}")
        message.closed_at_ms = unix_ms(closing.at)
        message.closed_by, message.reason = closing.by, closing.reason
    return message
