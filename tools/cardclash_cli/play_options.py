"""The options that `demo` and `bench` share: where to play, and what."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from cardclash_cli.games import MODES
from cardclash_cli.output import fail
from cardclash_runtime.numbers import AS_TYPED

if TYPE_CHECKING:
    from cardclash import Mode, Tls
    from cardclash_stack.control import RunningStack

ServerOption = Annotated[
    str | None,
    typer.Option(
        help="HOST:PORT of a gateway, or several with commas, in place of the local stack."
    ),
]
PlaintextOption = Annotated[
    bool, typer.Option("--plaintext", help="Call a remote server without TLS.")
]
CaFileOption = Annotated[
    Path | None, typer.Option(help="The authority to trust for the server's TLS.")
]
FeeOption = Annotated[
    int | None,
    AS_TYPED,
    typer.Option(min=1, max=10**9, help="The fee. The server's lowest by default."),
]


class Target(NamedTuple):
    addresses: list[str]
    tls: "Tls | None"
    stack: "RunningStack | None"

    @property
    def web_addresses(self) -> list[str]:
        """A server that was named is taken at its word."""
        if self.stack is None:
            return self.addresses
        return [(g.web or "").partition("://")[2] for g in self.stack.processes("gateway")]


def find_target(server: str | None, plaintext: bool, ca_file: Path | None) -> Target | None:
    """None if no server is named and no local stack is up."""
    from cardclash import Client
    from cardclash_audit.connection import Access
    from cardclash_stack.control import RunningStack
    from cardclash_stack.settings import load_settings
    from cardclash_stack.status import read_status

    if server is not None:
        addresses = [address.strip() for address in server.split(",")]
        trusts = (Access.remote(address, ca_file, plaintext).tls for address in addresses)
        target = Target(addresses, next(filter(None, trusts), None), None)
    elif read_status(data_dir := load_settings().data_dir, probe=False):
        target = stack_target(RunningStack(data_dir), ca_file)
    else:
        return None
    try:
        Client(target.addresses, tls=target.tls)
    except ValueError as error:
        fail(f"--server: {error}")
    except OSError as error:
        fail(f"cannot read {error.filename}: {error.strerror}")
    return target


def stack_target(stack: "RunningStack", ca_file: Path | None = None) -> Target:
    from cardclash import Tls
    from cardclash_stack.settings import load_settings

    gateways = stack.processes("gateway")
    if not gateways:
        fail("the local stack has no gateway, since it was started with --servers-only")
    trust = None
    if (gateways[0].web or "").startswith("https:"):
        trust = Tls(ca_file or load_settings().tls_cert_file)
    return Target([gateway.grpc for gateway in gateways if gateway.grpc], trust, stack)


def parse_modes(game: str | None, mode: str | None) -> "tuple[Mode, ...]":
    """`mix`, as the game or the mode, is every mode that the other option allows."""
    from cardclash import Mode

    game, mode = (text and text.strip().lower() for text in (game, mode))
    if game not in (None, "mix", *MODES):
        fail(f"--game: choose from {', '.join(MODES)}, not {game!r}")
    offered = MODES.get(game or "") or {k: v for m in MODES.values() for k, v in m.items()}
    if mode == "mix" or (mode is None and game == "mix"):
        names = list(offered)
    else:
        names = list(offered)[:1] if mode is None else [name.strip() for name in mode.split(",")]
    for name in names:
        if name not in offered:
            fail(f"--mode: choose from {', '.join(offered)}, not {name!r}")
    return tuple(Mode[offered[name]] for name in dict.fromkeys(names))


def parse_duel_mode(game: str | None, mode: str | None) -> "Mode":
    """The one mode of a tournament."""
    [chosen, *others] = parse_modes(game, mode)
    if others or chosen.seats != 2:
        fail("a tournament has one game and one mode, which must be one against one")
    return chosen
