"""Every setting at once: the four services', and those of the local stack and the command line."""

import difflib
import os
from pathlib import Path
from typing import Annotated

from pydantic import (
    BeforeValidator,
    SecretStr,
)

from cardclash_gateway.settings import GatewaySettings
from cardclash_match.settings import MatchSettings
from cardclash_matchmaker.settings import MatchmakerSettings
from cardclash_runtime.settings import (
    PREFIX,
    PostgresUrl,
    SettingsError,
    load,
    setting,
    variable,
)
from cardclash_wallet.settings import WalletSettings

_ADMIN_URL = "For `migrate`, `backup` and `restore`: the {}'s own database, as its administrator."


class Settings(GatewaySettings, MatchmakerSettings, MatchSettings, WalletSettings):
    """The local stack and the command line"""

    data_dir: Annotated[Path, BeforeValidator(os.path.expanduser)] = setting(
        Path(".cardclash"), "The local stack's data and generated secrets."
    )
    cache_dir: Path | None = setting(None, "Where the local stack unpacks missing programs.")
    postgres_bin_dir: Path | None = setting(None, "The folder with `postgres` and `initdb`.")
    nats_server_path: Path | None = setting(None, "The `nats-server` program.")
    prometheus_path: Path | None = setting(None, "The `prometheus` program.")
    gateway_admin_url: PostgresUrl | None = setting(None, _ADMIN_URL.format("gateway"))
    matchmaker_admin_url: PostgresUrl | None = setting(None, _ADMIN_URL.format("matchmaker"))
    match_admin_url: PostgresUrl | None = setting(None, _ADMIN_URL.format("match service"))
    wallet_admin_url: PostgresUrl | None = setting(None, _ADMIN_URL.format("wallet"))
    archiver_url: PostgresUrl | None = setting(
        None, "For `admin archive`: the match service's database, as `cardclash_archiver`."
    )
    server: str | None = setting(
        None, "The gateway that `audit` and `admin` call, as HOST:PORT, in place of the local one."
    )
    server_ca_file: Path | None = setting(None, "The authority to trust for that gateway's TLS.")
    server_plaintext: bool = setting(False, "Call that gateway without TLS.")
    username: str | None = setting(None, "The account as which `audit` and `admin` log in.")
    password: SecretStr | None = setting(None, "Its password. Without it they ask.")
    token: SecretStr | None = setting(
        None, "An admin key, API key or access token, to use instead."
    )


def load_settings() -> Settings:
    """Only here are all the names known, so only here can a misspelt one be refused."""
    known = [variable(field) for field in Settings.model_fields]
    for name in os.environ:
        if name.upper().startswith(PREFIX) and name.upper() not in known:
            nearest = difflib.get_close_matches(name.upper(), known, n=1, cutoff=0.8)
            hint = f"; did you mean {nearest[0]}?" if nearest else ""
            raise SettingsError(f"{name!a} is not a setting{hint}")
    return load(Settings)
