"""Every command takes whatever libpq takes, and no refusal quotes a password."""

import asyncio
import shutil
import subprocess
import tempfile
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from cardclash_runtime.settings import SettingsError
from cardclash_stack.database import login_url
from cardclash_stack.ports import Ports
from cardclash_stack.settings import Settings, load_settings
from tests.ops.tools import answer
from tests.stack.commands import CARDCLASH, cardclash, environment, refusal
from tests.support.stack import Stack

SECRET = "hunter2hunter2"
FORMS = {
    "several hosts and options": (
        "postgres://{user}:{password}@127.0.0.1:{closed_port},127.0.0.1:{port}/{dbname}"
        "?target_session_attrs=primary&load_balance_hosts=random&options=-c%20work_mem%3D5MB"
    ),
    "pairs, a socket and a passfile": (
        "host='{sockets}' port={port} user={user} dbname={dbname} passfile='{passfile}'"
    ),
    "a service file": "postgresql://?service={user}",
}


@pytest.fixture(scope="module")
def sockets(servers):
    """A folder with a Unix socket that leads to PostgreSQL, which itself listens only on TCP."""
    port = int(conninfo_to_dict(servers.admin_database_url)["port"])

    async def copy(reader, writer):
        try:
            while data := await reader.read(65536):
                writer.write(data)
        finally:
            writer.close()

    async def relay(reader, writer):
        answers, requests = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(copy(reader, requests), copy(answers, writer), return_exceptions=True)

    # Not tmp_path: a socket's path is limited to 107 bytes.
    folder, loop = tempfile.mkdtemp(prefix="a socket "), asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_unix_server(relay, f"{folder}/.s.PGSQL.{port}"))
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    yield folder
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    server.close()
    loop.close()
    shutil.rmtree(folder)


@pytest.fixture(params=FORMS.values(), ids=FORMS)
def reworded(request, sockets, tmp_path, monkeypatch):
    """Turns a plain URL into the form under test, and writes the files that it needs."""
    passfile, service_file = tmp_path / "pgpass", tmp_path / "pg_service.conf"
    passfile.touch(mode=0o600)
    monkeypatch.setenv("PGSERVICEFILE", str(service_file))

    def reword(url):
        parts = conninfo_to_dict(url)
        with passfile.open("a") as passwords, service_file.open("a") as services:
            print("*:*:*:{user}:{password}".format_map(parts), file=passwords)
            lines = (f"{name}={value}" for name, value in parts.items())
            print(f"[{parts['user']}]", *lines, sep="\n", file=services)
        return request.param.format(**parts, closed_port=closed, sockets=sockets, passfile=passfile)

    with Ports() as ports:
        closed = ports.reserve()
        yield reword


def test_every_command_takes_it(servers, reworded, tmp_path):
    admin = {"database_url": reworded(servers.admin_database_url)}
    assert cardclash("migrate", **admin).stdout.count("is up to date") == 4
    backup = str(tmp_path / "backup")
    answer("backup", backup, **admin)
    answer("restore", backup, "--replace", **admin, nats_url=servers.nats_url("restorer"))

    variables = environment(
        database_url=reworded(servers.database_url("wallet")),
        nats_url=servers.nats_url("wallet"),
        metrics_address="127.0.0.1:0",
    )
    command = [*CARDCLASH, "serve", "wallet"]
    with subprocess.Popen(command, env=variables, stderr=subprocess.PIPE) as wallet:
        try:
            assert any(b'"ready"' in line for line in wallet.stderr)
        finally:
            wallet.kill()

    with Stack(admin) as stack:
        assert not stack.processes("postgres")
        status = answer("status", data_dir=stack.data_dir, **admin)
        assert conninfo_to_dict(servers.admin_database_url)["password"] not in str(status)
        assert stack.sql("SELECT current_user::text") == [("cardclash_auditor",)]


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://",
        "postgresql://me:pw@%2Fvar%2Frun%2Fpostgresql/db",
        "postgresql://me:pw@[::1]:5432,db2:5433/db",
        "postgresql://me:pw@db?application_name=me@work",
        "postgresql:///db?host=@abstract&user=me@work",
        "service=cardclash",
        r"host=a,b port=1,2 user=me@work password='a://b/c@d \' e@f'",
    ],
)
def test_the_settings_pass_it_on_as_it_is(text):
    assert Settings(database_url=text).database_url.get_secret_value() == text


@pytest.mark.parametrize(
    "text",
    [
        f"postgresql://me:{SECRET}%zz@127.0.0.1/db",
        f"postgresql://me:{SECRET}%ff@127.0.0.1/db",
        f"postgresql://me:{SECRET}/db",
        f"postgresql://me:x@y?ab={SECRET}@127.0.0.1",
        f"postgresql://me@127.0.0.1/db?password=x&{SECRET}",
        f"jdbc:postgresql://me:{SECRET}@127.0.0.1/db?ssl=true",
        f"host=127.0.0.1 password=x {SECRET}",
        f"host=127.0.0.1 password='{SECRET}",
        f"host= password={SECRET}",
        f"dbname=postgresql://me:{SECRET}@127.0.0.1/db",
    ],
)
def test_a_slip_that_libpq_would_quote_is_refused_first(monkeypatch, text):
    monkeypatch.setenv("CARDCLASH_MATCH_ADMIN_URL", text)
    with pytest.raises(SettingsError, match="CARDCLASH_MATCH_ADMIN_URL: ") as refused:
        load_settings()
    assert SECRET not in str(refused.value)


@pytest.mark.parametrize("command", ["serve", "migrate"])
def test_a_service_name_that_is_not_defined_is_named(servers, tmp_path, monkeypatch, command):
    (tmp_path / "services").touch()
    monkeypatch.setenv("PGSERVICEFILE", str(tmp_path / "services"))
    line = refusal(
        command,
        "wallet",
        database_url=f"service=typo password={SECRET}",
        nats_url=servers.nats_url("wallet"),
        metrics_address="127.0.0.1:0",
    )
    assert 'service "typo" not found' in line and SECRET not in line


WORDS = st.text(st.sampled_from("ab1.-_ ,:/@?&=%+'\\[]é"), min_size=1)
OPTIONS = dict.fromkeys(("host", "user", "password", "dbname", "options", "service"), WORDS)


@settings(derandomize=True)
@given(st.fixed_dictionaries({}, optional=OPTIONS | {"port": st.just("1") | st.just("1,2")}), WORDS)
def test_a_roles_url_keeps_every_option_but_the_administrators_name_and_password(options, word):
    url = login_url(make_conninfo(**options), "role", word, word)
    assert conninfo_to_dict(url) == options | {"user": "role", "password": word, "dbname": word}
    assert Settings(database_url=url)
