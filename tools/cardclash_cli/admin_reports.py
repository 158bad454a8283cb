"""`cardclash admin reports`: players' reports of each other."""

from enum import StrEnum, auto
from typing import TYPE_CHECKING, Annotated

import typer

from cardclash_cli import admin_options as options
from cardclash_cli.admin_access import Remote, with_remote
from cardclash_cli.admin_output import one_format, print_fields, print_rows
from cardclash_cli.output import fail

if TYPE_CHECKING:
    from cardclash_audit.connection import Admin
    from cardclash_proto.v1.reports_pb2 import PlayerReport

app = typer.Typer(help="Work through players' reports of each other.", no_args_is_help=True)


class Outcome(StrEnum):
    UPHELD = auto()
    DISMISSED = auto()


@app.command("list")
@with_remote
def list_reports(
    remote: Remote,
    closed: Annotated[
        bool, typer.Option("--closed", help="The closed ones, newest first.")
    ] = False,
    about: Annotated[
        str | None, typer.Option(metavar="PLAYER", help="Only those about this id or username.")
    ] = None,
    limit: options.Limit = 50,
    as_json: options.AsJson = False,
    as_csv: options.AsCsv = False,
) -> None:
    """List the open reports, oldest first."""
    from cardclash_audit import listings
    from cardclash_proto.v1.reports_pb2 import ListReportsRequest

    one_format(as_json, as_csv)

    async def work(admin: "Admin") -> "list[PlayerReport]":
        request = ListReportsRequest(closed=closed)
        if about is not None:
            request.player_id = (await options.find_player(admin, about)).id
        return await listings.first(
            limit, admin, lambda s: s.ListReports, request, lambda page: page.reports
        )

    print_rows("reports", [listings.report_row(one) for one in remote.run(work)], as_json, as_csv)


@app.command()
@with_remote
def close(
    remote: Remote,
    report: Annotated[str, typer.Argument(metavar="REPORT", help="A report's id.")],
    outcome: Annotated[Outcome, typer.Option(case_sensitive=False, help="What you made of it.")],
    reason: options.Reason,
    as_json: options.AsJson = False,
) -> None:
    """Close a report, once for ever. It does nothing to either account."""
    from cardclash_audit.listings import report_row
    from cardclash_proto.v1.reports_pb2 import CloseReportRequest, ReportOutcome

    options.require_text(reason=reason)
    if (report_id := options.as_id(report)) is None:
        fail(f"{report!r} is not a report's id")
    number = ReportOutcome.Value(f"REPORT_OUTCOME_{outcome.name}")
    request = CloseReportRequest(report_id=report_id, outcome=number, reason=reason)
    done = remote.run(lambda admin: admin.call(lambda s: s.CloseReport, request))
    if done.is_repeat:
        typer.echo("The report had already been closed, and that outcome stands.", err=True)
    print_fields(report_row(done.report) | {"repeat": done.is_repeat}, as_json)
