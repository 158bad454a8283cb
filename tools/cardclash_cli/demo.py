"""`cardclash demo`."""

from contextlib import ExitStack
from typing import Annotated

import typer

from cardclash_cli.games import GAMES_HELP, MODES_HELP
from cardclash_cli.output import FAILED_CHECK, WRONG_CALL, fail, printable
from cardclash_cli.play_options import (
    CaFileOption,
    FeeOption,
    PlaintextOption,
    ServerOption,
    find_target,
    parse_modes,
    stack_target,
)
from cardclash_cli.stack_errors import reporting_stack_errors

# Long enough to follow the narration, and short enough to watch it to the end.
_REVEAL_PAUSE_S = 0.25


def demo(
    game: Annotated[str | None, typer.Option(help=f"One of {GAMES_HELP}.")] = None,
    mode: Annotated[str | None, typer.Option(help=f"{MODES_HELP}.")] = None,
    fee: FeeOption = None,
    server: ServerOption = None,
    plaintext: PlaintextOption = False,
    ca_file: CaFileOption = None,
) -> None:
    """Play one narrated, paid match between SDK clients, on a throwaway stack if none is up."""
    import asyncio

    from cardclash import CardClashError, InvalidRequestError
    from cardclash_demo.play import play_demo
    from cardclash_stack.launch import throwaway_stack
    from cardclash_stack.settings import load_settings

    modes = parse_modes(game, mode)
    if len(modes) > 1:
        fail("the demo plays one match, so choose one game and one mode")
    with reporting_stack_errors(), ExitStack() as running:
        target = find_target(server, plaintext, ca_file)
        if target is None:
            _say("No stack is up, so starting a throwaway one: PostgreSQL, NATS and four services.")
            is_chosen = "reveal_pause_s" in load_settings().model_fields_set
            settings = {} if is_chosen else {"reveal_pause_s": _REVEAL_PAUSE_S}
            stack = running.enter_context(throwaway_stack(settings=settings))
            target = stack_target(stack)
        try:
            fair = asyncio.run(play_demo(target.addresses, target.tls, modes[0], fee, _say))
        except CardClashError as error:
            fail(str(error), WRONG_CALL if isinstance(error, InvalidRequestError) else FAILED_CHECK)
    if not fair:
        raise typer.Exit(FAILED_CHECK)


def _say(line: str) -> None:
    typer.echo(printable(line))
