"""`cardclash migrate`."""

import os
from typing import Annotated

import typer

from cardclash_cli.output import fail
from cardclash_cli.stack_errors import reporting_stack_errors


def migrate(
    service: Annotated[
        str | None, typer.Argument(help="gateway, matchmaker, match or wallet. By default all.")
    ] = None,
) -> None:
    """Bring the schemas, roles and grants up to date in the database at CARDCLASH_DATABASE_URL."""
    from cardclash_runtime.settings import load_settings

    from cardclash_stack.database import migrate_services
    from cardclash_stack.plan import SERVICES, check_service

    with reporting_stack_errors():
        if service is not None:
            check_service(service)
        load_settings()
        url = os.environ.get("CARDCLASH_DATABASE_URL")
        if not url:
            fail("set CARDCLASH_DATABASE_URL to a user who may create schemas and roles")
        for name in [service] if service else SERVICES:
            migrate_services(url, [name])
            typer.echo(f"{name} is up to date")
