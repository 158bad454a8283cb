"""The settings that several services read. Each service's own are in its `settings.py`.

A setting is an environment variable: `CARDCLASH_` and the field's name in capitals.
"""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeVar
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationError,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from cardclash_engine.table.events import Clocks
from cardclash_runtime.numbers import AS_TYPED, MAX_COINS, MAX_FEE

PREFIX = "CARDCLASH_"
MIN_KEY_CHARS = 32


class SettingsError(Exception):
    """One line that names the setting and the cause, and never its value, which may be secret."""


class HostPort(NamedTuple):
    host: str
    port: int


def host_port(address: str) -> HostPort:
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ValueError("expected HOST:PORT")
    return HostPort(host.strip("[]"), int(port))


def _is_address(address: str) -> str:
    host_port(address)
    return address


def _split_commas(value: Any) -> Any:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


def _refuse_loose_password(url: str) -> None:
    # A driver would take the rest of such a password for the host, and quote it in an error.
    without_options = re.sub(r"^(\s*\w+://(?:[^/?]*/|[^/?@]*@)[^?@]*)\?[a-z_]+=.*", r"\1", url)
    if re.search(r"://.*[@/?#].*@", without_options):
        raise ValueError("percent-encode any @, /, ? or # in the password")


def _are_nats_urls(secret: SecretStr) -> SecretStr:
    try:
        good = urlsplit(secret.get_secret_value().strip()).scheme in ("nats", "tls")
    except ValueError:
        good = False
    if not good:
        raise ValueError("expected a URL that starts with nats://")
    for url in re.split(r",\s*(?=\w+://)", secret.get_secret_value()):
        _refuse_loose_password(url)
    return secret


def _is_connection_string(secret: SecretStr) -> SecretStr:
    """libpq is the judge, but its own errors quote what they could not read."""
    # Here, so that a command which is given no database does not load the driver.
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    text = secret.get_secret_value()
    if text.startswith(("postgresql://", "postgres://")):
        _refuse_loose_password(text)
    try:
        options = {name: str(value) for name, value in conninfo_to_dict(text).items()}
    except (ProgrammingError, UnicodeError):
        options = None
    # With the host left out of a URL, the password is read as the port.
    if options is None or not re.fullmatch(r"[\d,\s]*", options.get("port", "")):
        raise ValueError("expected a valid URL that starts with postgresql://, or key=value pairs")
    for name, value in options.items():
        # As in `host= password=…`, where libpq takes the second pair for the first one's value.
        if "password" not in name and re.match(r"password=|postgres(ql)?://", value):
            raise ValueError(f"{name} has no value of its own")
    return secret


def _are_long(keys: tuple[SecretStr, ...]) -> tuple[SecretStr, ...]:
    if any(len(key) < MIN_KEY_CHARS for key in keys):
        raise ValueError(f"each key needs at least {MIN_KEY_CHARS} characters")
    return keys


COMMAS = BeforeValidator(_split_commas)
Address = Annotated[str, AfterValidator(_is_address)]
Seconds = Annotated[float, Field(ge=0.01, le=86_400)]
SecondsOrZero = Annotated[float, Field(ge=0, le=3600)]
Coins = Annotated[int, Field(ge=0, le=MAX_COINS), AS_TYPED]
Count = Annotated[int, Field(ge=1, le=10**9), AS_TYPED]
CountOrZero = Annotated[int, Field(ge=0, le=10**9), AS_TYPED]
Keys = Annotated[tuple[SecretStr, ...], NoDecode, COMMAS, AfterValidator(_are_long)]
SealKeys = Annotated[Keys, Field(max_length=8)]
PostgresUrl = Annotated[SecretStr, AfterValidator(_is_connection_string)]


def setting(default: Any, description: str) -> Any:
    return Field(default=default, description=description)


class ServiceSettings(BaseSettings):
    """Every service"""

    database_url: PostgresUrl | None = setting(
        None,
        "PostgreSQL, as this service's own role, in any form that libpq takes. "
        "TLS: add `?sslmode=verify-full&sslrootcert=FILE`.",
    )
    database_connections: Count = setting(
        8, "The most that one process opens. Hosting matches takes 3 more, records 4 and sealing 2."
    )
    nats_url: Annotated[SecretStr, AfterValidator(_are_nats_urls)] | None = setting(
        None, "NATS, as this service's own user. Separate a cluster's nodes with commas."
    )
    nats_ca_file: Path | None = setting(None, "Requires TLS to NATS, trusting this authority.")
    nats_stream_replicas: Annotated[int, Field(ge=1, le=5)] = setting(
        1, "Copies of the event stream. Use 3 on a cluster."
    )
    direct_notices: bool = setting(
        False,
        "Send each notice to its player's gateways alone, which pays when there are many. Turn it "
        "on in all gateways before any other service, and off in the reverse order.",
    )
    metrics_address: Address = setting("127.0.0.1:9464", "Serves /metrics, /livez and /readyz.")
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)
    ] = setting("info", "The least severe log lines to write.")
    max_waiting_calls: Count = setting(10_000, "Calls that one process holds before it refuses.")
    overload_lag_s: Seconds = setting(
        0.1, "New matches are refused while a gateway, a matchmaker or most workers are this late."
    )
    batch_interval_s: SecondsOrZero = setting(
        0.3, "Joins, pairings, pots and endings are each handled at most this often, in batches."
    )
    sweep_s: Seconds = setting(5, "How often unfinished work is announced again.")

    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, frozen=True, allow_inf_nan=False
    )


class MatchClocks(BaseModel):
    """A match's clocks, which the match service runs and the gateway reports"""

    ready_s: Seconds = setting(5, "The longest wait for Ready before the deal.")
    turn_s: Seconds = setting(5, "The time to make a move.")
    reveal_pause_s: SecondsOrZero = setting(1.5, "The pause after each reveal.")
    grace_s: Seconds = setting(
        25, "A disconnect this long forfeits, and an outage this long voids."
    )
    bot_pause_s: SecondsOrZero = setting(2, "A bot moves after 40 to 100 % of this.")
    stall_s: Seconds = setting(1.5, "Silence from a gateway or the database that is an outage.")

    @property
    def clocks(self) -> Clocks:
        seconds = self.ready_s, self.turn_s, self.reveal_pause_s, self.grace_s, self.bot_pause_s
        return Clocks(*(round(s * 1000) for s in seconds))


class Offer(BaseModel):
    """What players are offered, for the gateway, the matchmaker and the wallet"""

    fees: Annotated[
        tuple[Annotated[int, Field(ge=1, le=MAX_FEE)], ...], NoDecode, COMMAS, Field(min_length=1)
    ] = setting(
        (100, 500, 2500, 10_000), "The fees on offer, until `cardclash admin fees` sets others."
    )
    house_wait_s: Seconds = setting(12, "The wait for a person before the house takes a seat.")
    welcome_grant: Coins = setting(10_000, "Given to each new account.")
    daily_top_up: Coins = setting(500, "Given once a day to a player below the lowest fee.")


class Site(BaseModel):
    """The web client's address, for the gateway and the matchmaker"""

    public_url: Annotated[str, Field(pattern=r"^https?://[^\s?#]+$")] = setting(
        "http://127.0.0.1:8080",
        "Where players reach the web client, with any path prefix. Lobby links start with it.",
    )


S = TypeVar("S", bound=ServiceSettings)


def variable(field: str) -> str:
    return PREFIX + field.upper()


def required(value: SecretStr | None, field: str) -> str:
    if value is None:
        raise SettingsError(f"{variable(field)} is not set")
    return value.get_secret_value()


def load(kind: type[S]) -> S:
    try:
        return kind()
    except ValidationError as error:
        raise SettingsError("; ".join(map(_describe, error.errors()))) from None


def _describe(problem: Any) -> str:
    cause = str(problem["msg"]).removeprefix("Value error, ")
    return f"{variable(problem['loc'][0])}: {cause}" if problem["loc"] else cause
