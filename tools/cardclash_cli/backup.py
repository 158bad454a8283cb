"""`cardclash backup` and `cardclash restore`."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cardclash_cli.output import fail, print_json, printable
from cardclash_cli.stack_errors import reporting_stack_errors

if TYPE_CHECKING:
    from cardclash_stack.settings import Settings
    from cardclash_stack.status import Credentials

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def backup(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    without_archive: Annotated[
        bool, typer.Option("--without-archive", help="Do not copy the archive of old logs.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Back up all four services as of one moment, while they run."""
    from cardclash_ops.backup import back_up
    from cardclash_stack.archive import archive_url
    from cardclash_stack.database import admin_urls
    from cardclash_stack.settings import load_settings
    from cardclash_stack.status import read_status

    with reporting_stack_errors(), ExitStack() as servers:
        settings = load_settings()
        urls = admin_urls(settings)
        archive = archive_url(settings, is_local=not urls)
        if not urls:
            if running := read_status(settings.data_dir, probe=False):
                credentials = running.credentials
            elif (settings.data_dir / "postgres").is_dir():
                credentials = _start_servers(settings, servers)
            else:
                fail(f"there is no stack in {settings.data_dir}, and no CARDCLASH_DATABASE_URL")
            urls = dict.fromkeys(credentials.database_urls, credentials.admin_database_url)
        pg_dump = _pg_dump(settings, urls["match"])
        manifest = back_up(urls, folder, pg_dump, archive, with_archive=not without_archive)
    if as_json:
        print_json(manifest.model_dump(mode="json"))
    else:
        moment = f"{manifest.taken_at:%Y-%m-%d %H:%M:%S} UTC"
        typer.echo(printable(f"Backed up to {folder}, as of {moment}."))
        typer.echo(f"Pairing and settlement were paused for {manifest.paused_ms} ms.")


def restore(
    folder: Annotated[Path, typer.Argument(help="A folder that `backup` wrote.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Discard the data that is there now.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Restore a backup while the services are stopped. It empties NATS and voids live matches."""
    from cardclash_ops import restore as restoring
    from cardclash_ops.archive import read_backup
    from cardclash_ops.segments import copy_back
    from cardclash_runtime.bus.subjects import RESTORER
    from cardclash_runtime.settings import required
    from cardclash_stack.archive import archive_url
    from cardclash_stack.database import admin_urls
    from cardclash_stack.settings import load_settings

    with reporting_stack_errors(), ExitStack() as servers:
        settings = load_settings()
        manifest = read_backup(folder)
        urls = admin_urls(settings)
        if manifest.segments and manifest.has_segments:
            copy_back(folder, manifest.segments, archive_url(settings, is_local=not urls))
        if urls:
            nats_url = required(settings.nats_url, "nats_url")
        else:
            credentials = _start_servers(settings, servers)
            urls = dict.fromkeys(credentials.database_urls, credentials.admin_database_url)
            own = credentials.nats_urls[RESTORER]
            nats_url = settings.nats_url.get_secret_value() if settings.nats_url else own
        pg_restore = _pg_dump(settings, urls["match"]).with_name("pg_restore")
        under_way, lost = restoring.restore(
            folder,
            manifest.taken_at,
            urls,
            nats_url,
            pg_restore,
            nats_ca_file=settings.nats_ca_file,
            replace=replace,
        )
    if as_json:
        print_json(
            {
                "taken_at": manifest.taken_at.isoformat(),
                "matches_under_way": under_way,
                "lost": asdict(lost),
            }
        )
    else:
        typer.echo(f"Restored the backup of {manifest.taken_at:%Y-%m-%d %H:%M:%S} UTC.")
        typer.echo(f"Matches under way then: {under_way}. Those undecided will be refunded.")
        typer.echo(f"Lost: {losses_in_words(asdict(lost))}.")
        if lost.staff_changes:
            since = f"{manifest.taken_at:%Y-%m-%dT%H:%M:%SZ}"
            typer.echo(
                f"`cardclash audit calls --changes --from {since}` lists those to make again."
            )
        if None in (lost.matches, lost.transfers):
            typer.echo("`cardclash audit witness` tells how much of what it had seen is gone.")
        if manifest.segments and not manifest.has_segments:
            typer.echo("The backup has no copy of the archive: `cardclash admin archive --check`.")
        typer.echo("Start the services, then run `cardclash audit reconcile`.")


def losses_in_words(lost: Mapping[str, int | None]) -> str:
    counts = {name.replace("_", " "): "unknown" if n is None else n for name, n in lost.items()}
    return ", ".join(f"{name} {count}" for name, count in counts.items()) or "unknown"


def _start_servers(settings: "Settings", servers: ExitStack) -> "Credentials":
    from cardclash_stack.launch import launched_stack
    from cardclash_stack.plan import Plan

    stack = servers.enter_context(launched_stack(settings.data_dir, Plan(servers_only=True)))
    return stack.status().credentials


def _pg_dump(settings: "Settings", url: str) -> Path:
    from cardclash_stack.database import connected
    from cardclash_stack.programs import PG_DUMP, default_cache_dir, find_program, major_version

    # A later client can write settings that the server does not know.
    with connected(url) as connection:
        server = connection.info.server_version // 10_000
    return find_program(
        PG_DUMP,
        settings.postgres_bin_dir / PG_DUMP.name if settings.postgres_bin_dir else None,
        settings.cache_dir or default_cache_dir(),
        lambda line: typer.echo(line, err=True),
        # On Debian's PATH it is a link to a wrapper, which works only under the link's name.
        prefer=lambda path: 1 + (major_version(path) == server) if path.name == PG_DUMP.name else 0,
    )
