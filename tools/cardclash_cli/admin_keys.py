"""`cardclash admin keys`: the API keys of a portal's backend."""

from enum import StrEnum
from typing import Annotated

import typer

from cardclash_cli import admin_options as options
from cardclash_cli.admin_access import Remote, reporting_bad_input, with_remote
from cardclash_cli.admin_output import one_format, print_fields, print_rows
from cardclash_runtime.numbers import AS_TYPED, MAX_COINS

app = typer.Typer(help="Make, list and revoke a portal's API keys.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="Such as shop.")]


class Scope(StrEnum):
    COINS = "coins"
    SESSIONS = "sessions"
    FEED = "feed"


@app.command()
@with_remote
def create(
    remote: Remote,
    name: Name,
    scope: Annotated[
        list[Scope], typer.Option(case_sensitive=False, help="What it may do. Repeat it for more.")
    ],
    daily_coins: Annotated[
        int | None,
        AS_TYPED,
        typer.Option(
            min=1, max=MAX_COINS, help="Its cap each way in a UTC day. By default 1,000,000."
        ),
    ] = None,
    expires: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="When it stops, in UTC. By default in a year."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Make a key, and print its token. Nobody can see the token again."""
    import secrets

    from cardclash_audit.dates import read_moment_ms
    from cardclash_audit.listings import key_row
    from cardclash_proto.v1 import keys_pb2 as api

    options.require_text(name=name)
    with reporting_bad_input():
        expires_at_ms = None if expires is None else read_moment_ms(expires, "--expires")
    request = api.CreateKeyRequest(
        request_id=secrets.token_urlsafe(32),
        name=name,
        scopes=[api.Scope.Value(f"SCOPE_{one.name}") for one in scope],
        daily_coins=daily_coins,
        expires_at_ms=expires_at_ms,
    )
    made = remote.run(lambda admin: admin.call(lambda s: s.CreateKey, request))
    print_fields(key_row(made.key) | {"token": made.token}, as_json)


@app.command("list")
@with_remote
def list_keys(
    remote: Remote,
    limit: options.Limit = 1000,
    as_json: options.AsJson = False,
    as_csv: options.AsCsv = False,
) -> None:
    """List the keys, newest first, with the coins that each has moved today."""
    from cardclash_audit import listings
    from cardclash_proto.v1.keys_pb2 import ListKeysRequest

    one_format(as_json, as_csv)
    found = remote.run(
        lambda admin: listings.first(
            limit, admin, lambda s: s.ListKeys, ListKeysRequest(), lambda page: page.keys
        )
    )
    rows = [listings.key_row(key) | listings.key_usage_row(key) for key in found]
    print_rows("keys", rows, as_json, as_csv)


@app.command()
@with_remote
def revoke(remote: Remote, name: Name, as_json: options.AsJson = False) -> None:
    """End a key for good, at once, on every gateway."""
    from cardclash_audit.listings import key_row
    from cardclash_proto.v1.keys_pb2 import RevokeKeyRequest

    options.require_text(name=name)
    request = RevokeKeyRequest(name=name)
    done = remote.run(lambda admin: admin.call(lambda s: s.RevokeKey, request))
    print_fields(key_row(done.key), as_json)
