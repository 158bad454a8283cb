"""`cardclash serve`."""

from importlib import import_module
from typing import Annotated

import typer

from cardclash_cli.stack_errors import reporting_stack_errors


def serve(
    service: Annotated[str, typer.Argument(help="gateway, matchmaker, match or wallet.")],
) -> None:
    """Run one service in the foreground, configured by CARDCLASH_* variables."""
    from cardclash_stack.plan import check_service
    from cardclash_stack.settings import load_settings

    with reporting_stack_errors():
        check_service(service)
        load_settings()  # one environment may serve all four, so all of it is checked
        import_module(f"cardclash_{service}.main").main()
