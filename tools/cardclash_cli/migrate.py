"""`cardclash migrate`."""

from typing import Annotated

import typer

from cardclash_cli.output import fail
from cardclash_cli.stack_errors import reporting_stack_errors


def migrate(
    service: Annotated[
        str | None, typer.Argument(help="gateway, matchmaker, match or wallet. By default all.")
    ] = None,
) -> None:
    """Bring the schemas, roles and grants up to date in one database or in one each."""
    from cardclash_runtime.bus.subjects import SERVICES
    from cardclash_stack.database import admin_urls, migrate_service
    from cardclash_stack.plan import check_service
    from cardclash_stack.settings import load_settings

    with reporting_stack_errors():
        if service is not None:
            check_service(service)
        urls = admin_urls(load_settings(), [service] if service else SERVICES)
        if not urls:
            fail("CARDCLASH_DATABASE_URL is not set")
        for name, url in urls.items():
            migrate_service(url, name)
            typer.echo(f"{name} is up to date")
