"""Brings a database to where the services can use it: schemas, roles and passwords."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from urllib.parse import quote, urlencode

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from cardclash_runtime.bus.subjects import SERVICES
from cardclash_runtime.database.schema import (
    Schema,
    SchemaError,
    connect_as_admin,
    read_schema,
    refuse_transaction_pooling,
    role_of,
)
from cardclash_runtime.settings import variable
from cardclash_stack.directory import DataDirectory
from cardclash_stack.errors import StackError
from cardclash_stack.settings import Settings

UNSETTLED = """
    SELECT account FROM wallet.ledger
    WHERE account IN (SELECT 'pot:' || match_id FROM match.results)
    GROUP BY account HAVING sum(amount) <> 0
"""


def admin_urls(settings: Settings, services: Iterable[str] = SERVICES) -> dict[str, str]:
    """Each service's database as its administrator, by the settings. Empty if they name none."""
    named = {s: getattr(settings, f"{s}_admin_url") or settings.database_url for s in services}
    if missing := any(named.values()) and [s for s, url in named.items() if url is None]:
        raise StackError(f"{variable(f'{missing[0]}_admin_url')} is not set, though others are")
    return {service: url.get_secret_value() for service, url in named.items() if url}


def expose_statement_statistics(admin_url: str) -> None:
    """In a schema of their own, which only the superuser can enter."""
    with connected(admin_url) as connection:
        connection.execute("CREATE SCHEMA IF NOT EXISTS monitoring")
        connection.execute("CREATE EXTENSION IF NOT EXISTS pg_stat_statements SCHEMA monitoring")


def usable_schema(connection: psycopg.Connection, service: str) -> Schema:
    """Refuses a later one that is not compatible with this version."""
    found = read_schema(connection, service)
    try:
        found.refuse_if_incompatible()
    except SchemaError as error:
        raise StackError(str(error)) from None
    return found


def require_sessions(admin_urls: Iterable[str]) -> None:
    for url in set(admin_urls):
        with connected(url):
            try:
                refuse_transaction_pooling(url)
            except SchemaError as error:
                raise StackError(str(error)) from None


def is_up_to_date(admin_url: str, service: str) -> bool:
    """Far cheaper than importing Alembic to have it find nothing to do."""
    with connected(admin_url) as connection:
        return not usable_schema(connection, service).is_behind


def migrate_service(admin_url: str, service: str) -> None:
    from cardclash_runtime.database.migrating import migrate

    # Connecting first tells a wrong URL from a failed migration.
    with connected(admin_url):
        try:
            migrate(admin_url, service)
        except (SchemaError, psycopg.Error) as error:
            raise StackError(f"cannot migrate {service}: {_first_line(error)}") from None


def allow_logins(admin_url: str, directory: DataDirectory, users: Iterable[str]) -> dict[str, str]:
    """Give each role `cardclash_<user>` a password. Returns each user's URL."""
    urls = {}
    with connected(admin_url) as connection, connection.transaction():
        for user in users:
            role, password = role_of(user), directory.secret(f"postgres-{user}")
            # Hashed here, so that the password is in no statement that the server could log.
            hashed = connection.pgconn.encrypt_password(
                password.encode(), role.encode(), b"scram-sha-256"
            )
            connection.execute(
                sql.SQL("ALTER ROLE {} LOGIN PASSWORD {}").format(
                    sql.Identifier(role), hashed.decode()
                )
            )
            # With no database named it is the administrator's namesake, and not the role's.
            urls[user] = login_url(admin_url, role, password, connection.info.dbname)
    return urls


def login_url(admin_url: str, role: str, password: str, database: str) -> str:
    """The same servers and options, as another role. A URL, whatever form `admin_url` has."""
    options = conninfo_to_dict(admin_url)
    for name in ("user", "password", "dbname"):
        options.pop(name, None)
    # One plain host goes where every client looks for it. libpq takes any other as an option.
    address = f"{options.get('host', '')}:{options.get('port', '')}".removesuffix(":")
    if re.fullmatch(r"[\w.-]+(:\d+)?", address, re.ASCII):
        options = {name: value for name, value in options.items() if name not in ("host", "port")}
    else:
        address = ""
    url = f"postgresql://{role}:{quote(password, safe='')}@{address}/{quote(database, safe='')}"
    return f"{url}?{urlencode(options, quote_via=quote)}" if options else url


def wait_for_settlement(url: str, timeout_s: float) -> list[str]:
    """Wait until no ended match holds a pot. Returns the pots that are left at the timeout."""
    deadline = time.monotonic() + timeout_s
    with connected(url) as connection:
        connection.execute(sql.SQL("SET statement_timeout = {}").format(int(timeout_s * 1000)))
        while (pots := connection.execute(UNSETTLED).fetchall()) and time.monotonic() < deadline:
            time.sleep(0.05)
    return [account for (account,) in pots]


@contextmanager
def connected(url: str) -> Iterator[psycopg.Connection]:
    try:
        with connect_as_admin(url) as connection:
            yield connection
    except psycopg.Error as error:
        raise StackError(f"cannot use the database: {_first_line(error)}") from None


def _first_line(error: BaseException | None) -> str:
    return str(error).partition("\n")[0]
