"""`cardclash migrate`."""

from typing import Annotated

import typer

from cardclash_cli.stack_errors import reporting_stack_errors


def migrate(
    service: Annotated[
        str | None, typer.Argument(help="gateway, matchmaker, match or wallet. By default all.")
    ] = None,
) -> None:
    """Bring the schemas, roles and grants up to date in the database at CARDCLASH_DATABASE_URL."""
    from cardclash_runtime.settings import load_settings, required
    from cardclash_runtime.subjects import SERVICES
    from cardclash_stack.database import migrate_service
    from cardclash_stack.plan import check_service

    with reporting_stack_errors():
        if service is not None:
            check_service(service)
        url = required(load_settings().database_url, "database_url")
        for name in [service] if service else SERVICES:
            migrate_service(url, name)
            typer.echo(f"{name} is up to date")
