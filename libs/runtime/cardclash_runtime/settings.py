"""Every setting. Each is an environment variable: `CARDCLASH_` and the field's name in capitals."""

import difflib
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    IPvAnyNetwork,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from cardclash_engine.table.events import Clocks

PREFIX = "CARDCLASH_"
MAX_COINS = 10**12
MIN_TOKEN_KEY_CHARS = 32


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


def _as_origin(text: str) -> str:
    """As a browser sends it: lower case, with no path and no default port."""
    found = re.fullmatch(r"\*|[a-z][a-z0-9+.-]*://[][a-z0-9_.:-]+", text.lower().removesuffix("/"))
    if not found:
        raise ValueError("expected `*`, or origins such as https://games.example, with no path")
    return re.sub(r"^(http://.+):80$|^(https://.+):443$", r"\1\2", found[0])


def _split_commas(value: Any) -> Any:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


def _urls_of(*schemes: str) -> AfterValidator:
    def check(secret: SecretStr) -> SecretStr:
        try:
            good = urlsplit(secret.get_secret_value().strip()).scheme in schemes
        except ValueError:
            good = False
        if not good:
            raise ValueError(f"expected a URL that starts with {schemes[0]}://")
        # A driver would take the rest of such a password for the host, and quote it in an error.
        for url in re.split(r",\s*(?=\w+://)", secret.get_secret_value()):
            without_options = re.sub(r"^(\s*\w+://[^/?]*/[^?@]*)\?[a-z_]+=.*", r"\1", url)
            if re.search(r"://.*[@/?#].*@", without_options):
                raise ValueError("percent-encode any @, /, ? or # in the password")
        return secret

    return AfterValidator(check)


def _long_keys(keys: tuple[SecretStr, ...]) -> tuple[SecretStr, ...]:
    if any(len(key) < MIN_TOKEN_KEY_CHARS for key in keys):
        raise ValueError(f"each key needs at least {MIN_TOKEN_KEY_CHARS} characters")
    return keys


_Commas = BeforeValidator(_split_commas)
Address = Annotated[str, AfterValidator(_is_address)]
Origin = Annotated[str, AfterValidator(_as_origin)]
Seconds = Annotated[float, Field(ge=0.01, le=86_400)]
SecondsOrZero = Annotated[float, Field(ge=0, le=3600)]
Coins = Annotated[int, Field(ge=0, le=MAX_COINS)]
Count = Annotated[int, Field(ge=1, le=10**9)]
CountOrZero = Annotated[int, Field(ge=0, le=10**9)]
Networks = Annotated[tuple[IPvAnyNetwork, ...], NoDecode, _Commas]
PostgresUrl = Annotated[SecretStr, _urls_of("postgresql", "postgres")]

_ADMIN_URL = "For `migrate`, `backup` and `restore`: the {}'s own database, as its administrator."


def _setting(default: Any, description: str) -> Any:
    return Field(default=default, description=description)


class Connections(BaseModel):
    """Connections"""

    database_url: PostgresUrl | None = _setting(
        None,
        "PostgreSQL, as this service's own role. TLS: add `?sslmode=verify-full&sslrootcert=FILE`.",
    )
    database_connections: Count = _setting(
        8, "The most that one process opens. A match worker has 3 more, for its logs."
    )
    nats_url: Annotated[SecretStr, _urls_of("nats", "tls")] | None = _setting(
        None, "NATS, as this service's own user. Separate a cluster's nodes with commas."
    )
    nats_ca_file: Path | None = _setting(None, "Requires TLS to NATS, trusting this authority.")
    nats_stream_replicas: Annotated[int, Field(ge=1, le=5)] = _setting(
        1, "Copies of the event stream. Use 3 on a cluster."
    )
    metrics_address: Address = _setting("127.0.0.1:9464", "Serves /metrics, /livez and /readyz.")
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)
    ] = _setting("info", "The least severe log lines to write.")


class Gateway(BaseModel):
    """Gateway"""

    grpc_address: Address = _setting("127.0.0.1:50051", "Serves gRPC.")
    web_address: Address = _setting(
        "127.0.0.1:8080", "Serves the web client, Connect and gRPC-Web."
    )
    public_url: Annotated[str, Field(pattern=r"^https?://[^\s?#]+$")] = _setting(
        "http://127.0.0.1:8080", "Where players reach the web client, for lobby links."
    )
    cors_origins: Annotated[tuple[Origin, ...], NoDecode, _Commas] = _setting(
        (), "Other sites whose pages may call the API, such as `https://games.example`, or `*`."
    )
    tls_cert_file: Path | None = _setting(None, "Serves TLS with this PEM certificate chain.")
    tls_key_file: Path | None = _setting(None, "That certificate's private key.")
    token_keys: Annotated[tuple[SecretStr, ...], NoDecode, _Commas, AfterValidator(_long_keys)] = (
        _setting(
            (), "Required. Secrets of 32+ characters: the first signs tokens, all verify them."
        )
    )
    admin_keys: Annotated[tuple[SecretStr, ...], NoDecode, _Commas, AfterValidator(_long_keys)] = (
        _setting((), "Secrets of 32+ characters, each a bearer token that acts as an operator.")
    )
    access_token_s: Annotated[int, Field(ge=1, le=86_400)] = _setting(
        900, "An access token's life."
    )
    refresh_token_days: Annotated[int, Field(ge=1, le=3650)] = _setting(
        90, "How long a log-in lasts after its last refresh."
    )
    heartbeat_s: Seconds = _setting(5, "The longest that a stream stays silent.")
    trusted_proxies: Networks = _setting((), "Networks whose `X-Forwarded-For` is believed.")


class Play(BaseModel):
    """Clocks and matchmaking"""

    ready_s: Seconds = _setting(5, "The longest wait for Ready before the deal.")
    turn_s: Seconds = _setting(5, "The time to lock in or flip.")
    reveal_pause_s: SecondsOrZero = _setting(1.5, "The pause after each reveal.")
    grace_s: Seconds = _setting(
        25, "A disconnect this long forfeits, and an outage this long voids."
    )
    bot_pause_s: SecondsOrZero = _setting(2, "A bot locks in after 40 to 100 % of this.")
    house_wait_s: Seconds = _setting(12, "The wait for a person before the house takes a seat.")
    ticket_grace_s: Seconds = _setting(3, "How long a ticket outlives its player's last stream.")
    lobby_life_s: Seconds = _setting(900, "How long a lobby stays open.")
    cooldown_s: SecondsOrZero = _setting(
        60, "The wait after a second early exit in an hour. It doubles, up to an hour."
    )
    pairing_life_s: Seconds = _setting(30, "A pairing that takes longer to start is voided.")
    card_set_file: Path | None = _setting(
        None, "Clash Cardz's card set, in place of the shipped one."
    )


class Money(BaseModel):
    """Coins"""

    fees: Annotated[
        tuple[Annotated[int, Field(ge=1, le=10**9)], ...], NoDecode, _Commas, Field(min_length=1)
    ] = _setting((100, 500, 2500, 10_000), "The fees on offer.")
    welcome_grant: Coins = _setting(10_000, "Given to each new account.")
    welcome_grants_per_address: CountOrZero = _setting(
        10, "Per day. Further accounts from the address start with nothing."
    )
    daily_top_up: Coins = _setting(500, "Given once a day to a player below the lowest fee.")
    house_grant: Coins = _setting(10_000_000, "Given to the house once, when the ledger is new.")
    house_loss_per_player: Coins = _setting(
        20_000, "The most the house loses to a player in a day."
    )
    friend_xp_per_day: CountOrZero = _setting(
        400, "The XP that a pair can earn between them in a day, in lobbies, before it stops."
    )


class Limits(BaseModel):
    """Limits"""

    sign_ups_per_hour: Count = _setting(60, "New accounts per address, on each gateway.")
    log_ins_per_minute: Count = _setting(20, "Per address and per username, on each gateway.")
    wrong_codes_per_hour: Count = _setting(
        30, "Wrong lobby codes per player, on each gateway. An address gets ten times as many."
    )
    calls_per_second: Count = _setting(
        100, "Calls and commands per player, on each gateway, with bursts of 5 s."
    )
    address_calls_per_second: Count = _setting(1000, "The same, per address.")
    unlimited_addresses: Networks = _setting((), "Networks that the per-address limits skip.")
    max_message_bytes: Annotated[int, Field(ge=1024, le=512 * 1024)] = _setting(
        65_536, "The largest request."
    )
    streams_per_minute: Count = _setting(
        60, "Streams opened per player, on each gateway. Each one adds to its match's log."
    )
    max_streams_per_player: Count = _setting(8, "On each gateway.")
    max_streams: Count = _setting(
        20_000, "On each gateway. Players returning to a match get half as many again."
    )
    max_unread_updates: Count = _setting(1000, "A stream with more waiting is closed as too slow.")
    max_waiting_calls: Count = _setting(10_000, "Calls that one process holds before it refuses.")
    max_queued_players: Count = _setting(100_000, "Tickets and lobby seats, in all.")
    max_live_matches: Count = _setting(100_000, "In all. Beyond it new matches are refused.")
    overload_lag_s: Seconds = _setting(
        0.1, "New matches are refused while a gateway, matchmaker or worker is this far behind."
    )
    max_friends: Count = _setting(1000, "Friends, sent requests and blocks, per player.")
    max_decks: Count = _setting(100, "Saved decks per player.")


class Recovery(BaseModel):
    """Batching and recovery"""

    batch_interval_s: SecondsOrZero = _setting(
        0.3, "Joins, pairings, pots and endings are each handled at most this often, in batches."
    )
    link_interval_s: SecondsOrZero = _setting(
        0.01, "A gateway sends commands to the workers at most this often, in batches."
    )
    commit_linger_s: SecondsOrZero = _setting(
        0.02, "How long a pick that reveals nothing may wait, to share another's commit."
    )
    stall_s: Seconds = _setting(1.5, "Silence from a gateway or the database that is an outage.")
    lease_s: Seconds = _setting(10, "Silence from a match worker after which another takes over.")
    sweep_s: Seconds = _setting(5, "How often unfinished work is announced again.")


class Tools(BaseModel):
    """The local stack and the command line"""

    data_dir: Annotated[Path, BeforeValidator(os.path.expanduser)] = _setting(
        Path(".cardclash"), "The local stack's data and generated secrets."
    )
    cache_dir: Path | None = _setting(None, "Where the local stack unpacks missing programs.")
    postgres_bin_dir: Path | None = _setting(None, "The folder with `postgres` and `initdb`.")
    nats_server_path: Path | None = _setting(None, "The `nats-server` program.")
    prometheus_path: Path | None = _setting(None, "The `prometheus` program.")
    gateway_admin_url: PostgresUrl | None = _setting(None, _ADMIN_URL.format("gateway"))
    matchmaker_admin_url: PostgresUrl | None = _setting(None, _ADMIN_URL.format("matchmaker"))
    match_admin_url: PostgresUrl | None = _setting(None, _ADMIN_URL.format("match service"))
    wallet_admin_url: PostgresUrl | None = _setting(None, _ADMIN_URL.format("wallet"))
    server: str | None = _setting(
        None, "The gateway that `audit` and `admin` call, as HOST:PORT, in place of the local one."
    )
    server_ca_file: Path | None = _setting(None, "The authority to trust for that gateway's TLS.")
    server_plaintext: bool = _setting(False, "Call that gateway without TLS.")
    username: str | None = _setting(None, "The account as which `audit` and `admin` log in.")
    password: SecretStr | None = _setting(None, "Its password. Without it they ask.")
    token: SecretStr | None = _setting(None, "An admin key or an access token, to use instead.")


class Settings(BaseSettings, Connections, Gateway, Play, Money, Limits, Recovery, Tools):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, frozen=True, allow_inf_nan=False
    )

    @property
    def clocks(self) -> Clocks:
        seconds = self.ready_s, self.turn_s, self.reveal_pause_s, self.grace_s, self.bot_pause_s
        return Clocks(*(round(s * 1000) for s in seconds))

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if (self.tls_cert_file is None) != (self.tls_key_file is None):
            raise ValueError(f"{PREFIX}TLS_CERT_FILE and {PREFIX}TLS_KEY_FILE go together")
        if self.lease_s <= self.stall_s:
            raise ValueError(f"{PREFIX}LEASE_S must be longer than {PREFIX}STALL_S")
        return self


def variable(field: str) -> str:
    return PREFIX + field.upper()


def required(value: SecretStr | None, field: str) -> str:
    if value is None:
        raise SettingsError(f"{variable(field)} is not set")
    return value.get_secret_value()


def load_settings() -> Settings:
    known = [variable(field) for field in Settings.model_fields]
    for name in os.environ:
        if name.upper().startswith(PREFIX) and name.upper() not in known:
            nearest = difflib.get_close_matches(name.upper(), known, n=1, cutoff=0.8)
            hint = f"; did you mean {nearest[0]}?" if nearest else ""
            raise SettingsError(f"{name!a} is not a setting{hint}")
    try:
        return Settings()
    except ValidationError as error:
        raise SettingsError("; ".join(map(_describe, error.errors()))) from None


def _describe(problem: Any) -> str:
    cause = str(problem["msg"]).removeprefix("Value error, ")
    return f"{variable(problem['loc'][0])}: {cause}" if problem["loc"] else cause
