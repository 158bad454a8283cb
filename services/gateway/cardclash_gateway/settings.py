"""The gateway's settings."""

import re
import unicodedata
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, IPvAnyNetwork, model_validator
from pydantic_settings import NoDecode

from cardclash_runtime.settings import (
    COMMAS,
    PREFIX,
    Address,
    Coins,
    Count,
    CountOrZero,
    Keys,
    MatchClocks,
    Offer,
    Seconds,
    SecondsOrZero,
    ServiceSettings,
    Site,
    setting,
)

_MAX_URL_CHARS = 500


def _as_origin(text: str) -> str:
    """As a browser sends it: lower case, with no path and no default port."""
    found = re.fullmatch(r"\*|[a-z][a-z0-9+.-]*://[][a-z0-9_.:-]+", text.lower().removesuffix("/"))
    if not found:
        raise ValueError("expected `*`, or origins such as https://games.example, with no path")
    return re.sub(r"^(http://.+):80$|^(https://.+):443$", r"\1\2", found[0])


def is_provider_url(url: str) -> bool:
    """With TLS unless it is on loopback, and with nothing that could break out of a header."""
    host = r"https://[A-Za-z0-9.-]+|http://(?:localhost|127\.0\.0\.1)"
    shape = rf"(?:{host})(?::[0-9]{{1,5}})?(?:/[\w.~%:@+=/-]*)?(?:\?[\w.~%:@+=/&-]*)?"
    return len(url) <= _MAX_URL_CHARS and bool(re.fullmatch(shape, url, re.ASCII))


def _is_issuer(url: str) -> str:
    if not is_provider_url(url) or "?" in url:
        raise ValueError("expected an https:// URL with no query, or http:// on 127.0.0.1")
    return url


def _as_ancestor(text: str) -> str:
    """An origin that both a Content-Security-Policy and postMessage can name."""
    if "*" in text or text.strip("'") in ("self", "none"):
        raise ValueError("list each origin in full, with no `*`, 'self' or 'none'")
    found = re.fullmatch(
        r"(https?://[a-z0-9-]+(?:\.[a-z0-9-]+)*)(?::([0-9]{1,5}))?/?", text.lower()
    )
    if not found or not 0 < int(found[2] or 1) <= 65535:
        raise ValueError(
            "expected origins such as https://portal.example or http://localhost:3000, with no "
            "path or quotes. A host is an IPv4 address, or a name in ASCII with no `_`"
        )
    return _as_origin(f"{found[1]}:{int(found[2])}" if found[2] else found[1])


def _as_colour(text: str) -> str:
    digits = text.strip().lower().removeprefix("#")
    if not re.fullmatch(r"[0-9a-f]{3}|[0-9a-f]{6}", digits):
        raise ValueError("expected a colour in hex, such as #0a84ff")
    return "#" + (digits if len(digits) == 6 else "".join(2 * digit for digit in digits))


def _as_brand_name(text: str) -> str:
    name = " ".join(text.split())
    if not 0 < len(name) <= 40 or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise ValueError("expected 1 to 40 characters of text")
    return name


Label = Annotated[str, Field(min_length=1, max_length=255)]
Origin = Annotated[str, AfterValidator(_as_origin)]
Ancestors = Annotated[
    tuple[Annotated[str, AfterValidator(_as_ancestor)], ...],
    NoDecode,
    # The policy's own form has spaces.
    BeforeValidator(lambda v: v.replace(",", " ").split() if isinstance(v, str) else v),
    Field(max_length=20),
]
Colour = Annotated[str, AfterValidator(_as_colour)]
Networks = Annotated[tuple[IPvAnyNetwork, ...], NoDecode, COMMAS]


class GatewaySettings(ServiceSettings, MatchClocks, Offer, Site):
    """Gateway"""

    grpc_address: Address = setting("127.0.0.1:50051", "Serves gRPC.")
    grpc_servers: Annotated[int, Field(ge=1, le=1024)] = setting(
        128, "Share the gRPC port, so that a busy gateway still takes new calls. Only on Linux."
    )
    web_address: Address = setting(
        "127.0.0.1:8080", "Serves the web client, Connect, gRPC-Web and the WebSocket."
    )
    cors_origins: Annotated[tuple[Origin, ...], NoDecode, COMMAS] = setting(
        (), "Other sites whose pages may call the API, such as `https://games.example`, or `*`."
    )
    frame_ancestors: Ancestors = setting(
        (), "Up to 20 origins that may [frame the web client](../portals/embedding.md)."
    )
    brand_name: Annotated[str, AfterValidator(_as_brand_name)] | None = setting(
        None, "The web client's name, in up to 40 characters."
    )
    brand_logo_file: Path | None = setting(None, "Its logo: PNG, JPEG, WebP or SVG, up to 256 KiB.")
    brand_accent: Colour | None = setting(None, "Its buttons' colour, such as `#0a84ff`.")
    brand_background: Colour | None = setting(None, "Its background. A light one is darkened.")
    tls_cert_file: Path | None = setting(None, "Serves TLS with this PEM certificate chain.")
    tls_key_file: Path | None = setting(None, "That certificate's private key.")
    token_keys: Keys = setting(
        (), "Required. Secrets of 32+ characters: the first signs tokens, all verify them."
    )
    admin_keys: Keys = setting(
        (), "Secrets of 32+ characters, each a bearer token that acts as an operator."
    )
    oidc_issuer: Annotated[str, AfterValidator(_is_issuer)] | None = setting(
        None, "The OpenID provider whose users may [sign in](../portals/sign-in.md)."
    )
    oidc_client_id: Label | None = setting(None, "The game's client id at that provider.")
    oidc_name: Label | None = setting(
        None, "What the sign-in button calls that provider. Without it, the issuer's host."
    )
    oidc_ca_file: Path | None = setting(
        None, "The authority to trust for that provider's TLS, in place of the system's."
    )
    allow_guests: bool = setting(True, "Whether new guests may sign in.")
    allow_passwords: bool = setting(
        True, "Whether players may register and log in with a password. Staff can always log in."
    )
    webhook_ca_file: Path | None = setting(
        None, "PEM authorities that [webhooks](../portals/webhooks.md) trust beside the system's."
    )
    support_suspension_days: Annotated[int, Field(ge=0, le=3650)] = setting(
        7, "The longest [suspension](care.md#suspending-an-account) that support may give."
    )
    reports_per_day: Count = setting(
        10, "The [reports](passing-coins.md#players-reports) that a player may make in 24 hours."
    )
    support_refund_coins: Coins = setting(
        20_000,
        "The most that each member of support may [refund](care.md#refunding-a-match) a day.",
    )
    banned_names_file: Path | None = setting(
        None, "A [list of names](accounts.md#names) that no player may take."
    )
    access_token_s: Annotated[int, Field(ge=1, le=86_400)] = setting(900, "An access token's life.")
    refresh_token_days: Annotated[int, Field(ge=1, le=3650)] = setting(
        90, "How long a log-in lasts after its last refresh."
    )
    heartbeat_s: Seconds = setting(5, "The longest that a stream stays silent.")
    link_interval_s: SecondsOrZero = setting(
        0.01,
        "A gateway sends commands at once, or in batches if that would be more often than this.",
    )
    trusted_proxies: Networks = setting((), "Networks whose `X-Forwarded-For` is believed.")
    welcome_grants_per_address: CountOrZero = setting(
        10, "Per day. Further accounts from the address start with nothing."
    )
    sign_ups_per_hour: Count = setting(60, "New accounts per address, on each gateway.")
    log_ins_per_minute: Count = setting(20, "Per address and per username, on each gateway.")
    wrong_codes_per_hour: Count = setting(
        30, "Wrong lobby codes per player, on each gateway. An address gets ten times as many."
    )
    shared_replays_per_minute: Count = setting(
        30, "Replay links opened per address, right or wrong, on each gateway."
    )
    calls_per_second: Count = setting(
        100, "Calls and commands per player, on each gateway, with bursts of 5 s."
    )
    address_calls_per_second: Count = setting(1000, "The same, per address.")
    key_calls_per_second: Count = setting(
        500, "The same, per [API key](../portals/keys.md). No other limit counts its calls."
    )
    unlimited_addresses: Networks = setting((), "Networks that the per-address limits skip.")
    max_message_bytes: Annotated[int, Field(ge=1024, le=512 * 1024)] = setting(
        65_536, "The largest request."
    )
    streams_per_minute: Count = setting(
        60, "Streams opened per player, on each gateway. Each one adds to its match's log."
    )
    max_streams_per_player: Count = setting(8, "On each gateway.")
    max_streams: Count = setting(
        20_000, "On each gateway. Players returning to a match get half as many again."
    )
    max_spectators: Annotated[int, Field(ge=1, le=10_000)] = setting(
        2000, "[Spectators'](../clients/spectating.md) streams on each gateway, beside players'."
    )
    max_watched_per_player: Count = setting(3, "How many of those one player may have.")
    traced_calls_per_second: Count = setting(
        200, "With [tracing](tracing.md): the most calls, and commands, that each gateway records."
    )
    max_unread_updates: Count = setting(1000, "A stream with more waiting is closed as too slow.")

    @model_validator(mode="after")
    def _tls_has_both_files(self) -> Self:
        if (self.tls_cert_file is None) != (self.tls_key_file is None):
            raise ValueError(f"{PREFIX}TLS_CERT_FILE and {PREFIX}TLS_KEY_FILE go together")
        return self

    @model_validator(mode="after")
    def _provider_has_a_client(self) -> Self:
        if (self.oidc_issuer is None) != (self.oidc_client_id is None):
            raise ValueError(f"{PREFIX}OIDC_ISSUER and {PREFIX}OIDC_CLIENT_ID go together")
        return self
