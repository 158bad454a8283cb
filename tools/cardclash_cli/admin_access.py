"""How a command reaches the Admin API: its options, the connection, and its errors."""

import functools
import inspect
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from cardclash_cli.output import FAILED_CHECK, WRONG_CALL, fail
from cardclash_cli.stack_errors import reporting_stack_errors

if TYPE_CHECKING:
    from cardclash_audit.connection import Access, Admin

T = TypeVar("T")

_PANEL = "Server (by default the local stack, as an operator)"


def _option(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=_PANEL)


@dataclass(frozen=True)
class Remote:
    """The options of every command that calls the API. Each has a setting, which it overrides."""

    server: Annotated[
        str | None, _option("A gateway, or CARDCLASH_SERVER.", metavar="HOST:PORT")
    ] = None
    username: Annotated[
        str | None, _option("Log in, with CARDCLASH_PASSWORD or a prompt. Or set CARDCLASH_TOKEN.")
    ] = None
    ca_file: Annotated[Path | None, _option("The authority to trust for TLS.")] = None
    plaintext: Annotated[bool, _option("Use no TLS, even off this machine.", "--plaintext")] = False

    @property
    def logs_in(self) -> bool:
        """Whether the caller brings credentials of its own."""
        from cardclash_stack.settings import load_settings

        with reporting_stack_errors():
            settings = load_settings()
        return bool(self.username or settings.username or settings.token)

    def run(self, work: "Callable[[Admin], Awaitable[T]]", *, public: bool = False) -> T:
        """Connect and do `work`. Any failure ends the command with one line.

        `public` work needs no credentials.
        """
        import asyncio

        from cardclash import CardClashError, ServerError, UnavailableError
        from cardclash_audit.connection import connect

        async def connected(access: "Access") -> T:
            async with connect(access) as admin:
                return await work(admin)

        with reporting_bad_input():
            try:
                return asyncio.run(connected(self._access(public)))
            except CardClashError as error:
                is_ours = isinstance(error, UnavailableError | ServerError)
                fail(str(error), FAILED_CHECK if is_ours else WRONG_CALL)

    def _access(self, public: bool) -> "Access":
        from cardclash_audit.connection import Access
        from cardclash_stack.settings import load_settings

        with reporting_stack_errors():
            settings = load_settings()
            ca_file = self.ca_file or settings.server_ca_file
            if server := self.server or settings.server:
                access = Access.remote(server, ca_file, self.plaintext or settings.server_plaintext)
            else:
                access = Access.local(settings.data_dir, ca_file or settings.tls_cert_file)
        if public:
            return replace(access, token="")
        if settings.token and not self.username:
            return replace(access, token=settings.token.get_secret_value().strip())
        if username := self.username or settings.username:
            password = settings.password.get_secret_value() if settings.password else _ask(username)
            return replace(access, token="", username=username, password=password)
        if not access.token:
            fail(f"say who calls {server}: give --username, or set CARDCLASH_TOKEN")
        return access


def _ask(username: str) -> str:
    if not sys.stdin.isatty():
        fail("set CARDCLASH_PASSWORD: there is no terminal at which to ask for it")
    return str(typer.prompt(f"Password for {username}", hide_input=True, err=True))


def with_remote(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command, whose first parameter is a Remote, that class's fields as options."""
    shared = inspect.signature(Remote).parameters
    _, *own = inspect.signature(command).parameters.values()
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared.values())]

    @functools.wraps(command)
    def run(**values: Any) -> None:
        command(Remote(**{name: values.pop(name) for name in shared}), **values)

    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run


@contextmanager
def reporting_bad_input() -> Iterator[None]:
    from cardclash_cards.textfile import InputError

    try:
        yield
    except InputError as error:
        fail(str(error))
