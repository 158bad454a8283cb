"""`cardclash serve`."""

import os
from importlib import import_module
from typing import Annotated

import typer

from cardclash_cli.stack_errors import reporting_stack_errors


def serve(
    service: Annotated[str, typer.Argument(help="gateway, matchmaker, match or wallet.")],
    jobs: Annotated[
        str | None,
        typer.Option(help="For match: hosting, records or both, as in CARDCLASH_MATCH_JOBS."),
    ] = None,
) -> None:
    """Run one service in the foreground, configured by CARDCLASH_* variables."""
    from cardclash_runtime.settings import variable
    from cardclash_stack.errors import StackError
    from cardclash_stack.plan import check_service
    from cardclash_stack.settings import load_settings

    with reporting_stack_errors():
        check_service(service)
        if jobs is not None:
            if service != "match":
                raise StackError("--jobs is only for the match service")
            os.environ[variable("match_jobs")] = jobs
        load_settings()  # one environment may serve all four, so all of it is checked
        import_module(f"cardclash_{service}.main").main()
