"""`cardclash admin archive`."""

import asyncio
import re
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from cardclash_cli import admin_options as options
from cardclash_cli.output import FAILED_CHECK, fail, print_json
from cardclash_cli.stack_errors import reporting_stack_errors

if TYPE_CHECKING:
    from cardclash_audit.progress import Progress
    from cardclash_match.archiving.model import Report
    from cardclash_match.logs.objects import Objects
    from cardclash_runtime.database.connections import Database

_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DURATION = re.compile(r"([0-9]{1,5}) ?(s|seconds?|m|min|minutes?|h|hours?|d|days?|w|weeks?)")


def archive(
    older_than: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="Archive logs of this age, such as 30d or 12h."),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only read every segment. Exit 1 if any is damaged.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Fold each finished log into one row, and move old ones out of PostgreSQL."""
    import psycopg

    from cardclash_audit import progress
    from cardclash_match.logs.objects import StoreError, open_objects
    from cardclash_runtime.database.connections import Database
    from cardclash_runtime.errors import UnavailableError, cause_of
    from cardclash_stack.archive import archive_url, archiver_url
    from cardclash_stack.settings import load_settings

    if check and older_than is not None:
        fail("give either --older-than or --check")
    age_s = None if older_than is None else _seconds_in(older_than)
    with reporting_stack_errors():
        settings = load_settings()
        database_url = archiver_url(settings)
    url = archive_url(settings, is_local=settings.archiver_url is None)
    if url is None and (check or age_s is not None):
        fail("CARDCLASH_ARCHIVE_URL is not set")

    async def work(tell: "Progress") -> bool:
        db = Database(database_url, "archiver", 1)
        try:
            objects = open_objects(url) if url else None
            if check and objects:
                return await _check(db, objects, tell, as_json)
            return await _run(db, objects, age_s, tell, as_json)
        finally:
            await db.close()

    try:
        with progress.shown() as tell:
            is_sound = asyncio.run(work(tell))
    except StoreError as error:
        fail(f"cannot use the archive: {error}")
    except UnavailableError as error:
        fail(f"cannot use the database: {cause_of(error).splitlines()[0]}")
    except psycopg.Error as error:
        fail(f"cannot use the database: {str(error).splitlines()[0]}; has it been migrated?")
    if not is_sound:
        raise typer.Exit(FAILED_CHECK)


def _seconds_in(typed: str) -> int:
    if typed.strip().endswith("M") or not (found := _DURATION.fullmatch(typed.strip().lower())):
        fail(f"--older-than: {typed[:40]!r} is not a duration; write it like 30d, 12h or 90 days")
    return int(found[1]) * _UNITS_S[found[2][0]]


async def _run(
    db: "Database", objects: "Objects | None", age_s: int | None, tell: "Progress", as_json: bool
) -> bool:
    from cardclash_match.archiving.archiver import Archiver
    from cardclash_runtime.database.clock import database_now_ms

    archiver = Archiver(db, lambda report: tell(_counts(report), None))
    now_ms = await database_now_ms(db)
    if objects and age_s is not None:
        await archiver.archive(objects, now_ms - 1000 * age_s)
    await archiver.fold(now_ms)
    report = archiver.report
    if as_json:
        print_json(asdict(report))
        return not report.damaged
    typer.echo(_counts(report))
    if report.damaged:
        typer.echo(f"Damaged logs, left as they are: {report.damaged:,}.")
        typer.echo("\n".join(report.damaged_ids))
    return not report.damaged


def _counts(report: "Report") -> str:
    return (
        f"Folded: {report.folded:,}. Archived: {report.archived:,}. "
        f"Segments written: {report.segments:,}, of {report.bytes:,} bytes."
    )


async def _check(db: "Database", objects: "Objects", tell: "Progress", as_json: bool) -> bool:
    from cardclash_match.archiving.archiver import Archiver

    count, problems = 0, {}
    async for name, problem in Archiver(db).check(objects):
        count += 1
        tell(f"{count:,} segments", None)
        if problem:
            problems[name] = problem
    if as_json:
        print_json({"segments": count, "problems": problems})
        return not problems
    for name, problem in problems.items():
        typer.echo(f"{name} {problem}")
    typer.echo(f"Segments read: {count:,}. Damaged: {len(problems):,}.")
    return not problems
