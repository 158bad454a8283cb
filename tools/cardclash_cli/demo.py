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
    parse_duel_mode,
    parse_modes,
    stack_target,
)
from cardclash_cli.stack_errors import reporting_stack_errors
from cardclash_runtime.numbers import AS_TYPED

# Long enough to follow the narration, and short enough to watch it to the end.
_FOR_A_MATCH = {"reveal_pause_s": 0.25}
# Only its rounds are told, so its matches need not be slow.
_FOR_A_TOURNAMENT = {"reveal_pause_s": 0.05, "tournament_countdown_s": 1}


def demo(
    game: Annotated[str | None, typer.Option(help=f"One of {GAMES_HELP}.")] = None,
    mode: Annotated[str | None, typer.Option(help=f"{MODES_HELP}.")] = None,
    fee: FeeOption = None,
    tournament: Annotated[
        int | None,
        AS_TYPED,
        typer.Option(min=4, max=256, metavar="PLAYERS", help="Play a tournament of so many."),
    ] = None,
    server: ServerOption = None,
    plaintext: PlaintextOption = False,
    ca_file: CaFileOption = None,
) -> None:
    """Play a narrated match or tournament between SDK clients, on a new stack if none is up."""
    import asyncio

    from cardclash import CardClashError, InvalidRequestError
    from cardclash_demo.play import play_demo
    from cardclash_demo.tournament import play_tournament
    from cardclash_stack.launch import throwaway_stack
    from cardclash_stack.settings import load_settings

    modes = (parse_duel_mode(game, mode),) if tournament else parse_modes(game, mode)
    if len(modes) > 1:
        fail("the demo plays one match, so choose one game and one mode")
    with reporting_stack_errors(), ExitStack() as running:
        target = find_target(server, plaintext, ca_file)
        if target is None:
            _say("No stack is up, so starting a throwaway one: PostgreSQL, NATS and four services.")
            wanted = _FOR_A_TOURNAMENT if tournament else _FOR_A_MATCH
            chosen = load_settings().model_fields_set
            settings = {name: value for name, value in wanted.items() if name not in chosen}
            stack = running.enter_context(throwaway_stack(settings=settings))
            target = stack_target(stack)
        if tournament:
            playing = play_tournament(target.addresses, target.tls, modes[0], tournament, fee, _say)
        else:
            playing = play_demo(target.addresses, target.tls, modes[0], fee, _say)
        try:
            fair = asyncio.run(playing)
        except CardClashError as error:
            fail(str(error), WRONG_CALL if isinstance(error, InvalidRequestError) else FAILED_CHECK)
    if not fair:
        raise typer.Exit(FAILED_CHECK)


def _say(line: str) -> None:
    typer.echo(printable(line))
