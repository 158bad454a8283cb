"""A primary with its standby, and the proxies in front of them, as the manual configures them."""

import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import psycopg

from cardclash_runtime.bus.subjects import SERVICES
from cardclash_stack import postgres
from cardclash_stack.directory import DataDirectory
from cardclash_stack.ports import Ports
from cardclash_stack.programs import POSTGRES, environment_for
from tests.faults.harness import FULL_SIZE
from tests.ops.tools import HAPROXY, PGBOUNCER, ROOT, packaged, run
from tests.stack.commands import environment, family, wait_until
from tests.support import warm
from tests.support.stack import prepare_data_dir

MANUAL = ROOT / "docs/operators/database.md"


def snippet(language, **ports):
    """The manual's block in that language. `at_1=PORT` moves its host 10.0.0.1 to loopback."""
    text = re.search(rf"(?s)```{language}\n(.*?)```", MANUAL.read_text())[1]
    for name, port in ports.items():
        address = rf"10\.0\.0\.{name.removeprefix('at_')}(\D+)[56]432"
        text, found = re.subn(address, rf"127.0.0.1\g<1>{port}", text)
        assert found, f"the manual's {language} block has no {address}"
    assert "10.0.0." not in text
    return text


def at_port(url, port):
    parts = urlsplit(url)
    return parts._replace(netloc=f"{parts.netloc.rpartition(':')[0]}:{port}").geturl()


def assert_nothing_crashed(stack):
    for name in SERVICES:
        for process in stack.processes(name):
            log = stack.log(name, process.replica)
            assert log.count('"event": "ready"') == 1 and '"level": "error"' not in log, log


@contextmanager
def replica(stack, service, database_url, metrics_port=0):
    """One more of a service, ready, with a database URL of its own."""
    variables = environment(
        **stack.settings
        | {
            "database_url": database_url,
            "nats_url": stack.nats_url(service),
            "metrics_address": f"127.0.0.1:{metrics_port}",
        }
    )
    file = stack.data_dir / f"logs/another-{service}.log"
    command = [sys.executable, "-m", f"cardclash_{service}"]
    with (
        file.open("w") as log,
        warm.Popen(command, env=variables, stderr=log) as process,
    ):
        try:
            wait_until(lambda: '"event": "ready"' in file.read_text())
            yield process
        finally:
            process.kill()


def _unprivileged():
    """A command's first words. Popen's own `user` needs a full fork, which crashes beside gRPC."""
    if not (account := postgres._account()):
        return []
    become = f"os.setgroups([]); os.setgid({account.pw_gid}); os.setuid({account.pw_uid})"
    return [sys.executable, "-Sc", f"import os, sys; {become}; os.execv(sys.argv[1], sys.argv[1:])"]


class Server:
    """One PostgreSQL server. Every method blocks."""

    def __init__(self, folder, port, url):
        self.folder, self.port, self.url = folder, port, url
        self._program = packaged(POSTGRES)
        self._process = None

    def sql(self, query):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(query)
            return [] if cursor.rownumber is None else cursor.fetchall()

    def start(self):
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "fsync": FULL_SIZE,
            "wal_keep_size": "256MB",
            "wal_retrieve_retry_interval": "100ms",
        }
        with (
            postgres._handed_over(self.folder) as (path, descriptors),
            self.folder.with_suffix(".log").open("ab") as log,
        ):
            self._process = subprocess.Popen(
                [
                    *_unprivileged(),
                    self._program,
                    "-D",
                    path,
                    *(f"--{k}={v}" for k, v in settings.items()),
                ],
                env=environment_for(self._program),
                stderr=log,
                pass_fds=descriptors,
                cwd="/",
            )
        wait_until(self._answers)

    def _answers(self):
        assert self._process.poll() is None, self.folder.with_suffix(".log").read_text()
        with suppress(psycopg.OperationalError):
            return self.sql("SELECT")

    def set(self, name, value):
        self.sql(f"ALTER SYSTEM SET {name} = '{value}'")
        self.sql("SELECT pg_reload_conf()")
        wait_until(lambda: self.sql(f"SHOW {name}") == [(value,)])

    def shut_down(self):
        """As for a switchover: the standby is sent everything first."""
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    def freeze(self):
        """Its connections stay open, and the kernel accepts new ones, but nothing answers."""
        self._process.send_signal(signal.SIGSTOP)
        self._signal_backends(signal.SIGSTOP)

    def thaw(self):
        self._signal_backends(signal.SIGCONT)
        self._process.send_signal(signal.SIGCONT)

    def kill(self):
        if self._process and self._process.poll() is None:
            self.freeze()
            self._signal_backends(signal.SIGKILL)
            # With nobody left to tell, all that it does is free its shared memory.
            self._process.send_signal(signal.SIGQUIT)
            self._process.send_signal(signal.SIGCONT)
            self._process.wait()

    def _signal_backends(self, number):
        for backend in family(self._process.pid)[1:]:
            with suppress(psutil.NoSuchProcess):
                backend.send_signal(number)

    def copy(self, primary):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)
        program = self._program.with_name("pg_basebackup")
        options = "--checkpoint=fast", "--no-sync", "--no-manifest", f"--dbname={primary.url}"
        run(program, f"--pgdata={self.folder}", *options, env=environment_for(program))

    def follow(self, primary):
        (self.folder / "standby.signal").touch()
        (self.folder / "postgresql.auto.conf").write_text(f"primary_conninfo = '{primary.url}'\n")
        self.start()
        wait_until(lambda: primary.sql("SELECT FROM pg_stat_replication WHERE state = 'streaming'"))


class Pair(ExitStack):
    """A migrated primary, and once `protect` has been called, its standby."""

    def __enter__(self):
        super().__enter__()
        folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="cardclash-pair-")))
        self.folder, self.ports = folder, self.enter_context(Ports())
        prepare_data_dir(folder)
        self.directory = DataDirectory(folder)
        self.servers = []
        for name in ("postgres", "second"):
            port = self.ports.reserve()
            self.servers.append(
                Server(folder / name, port, postgres.admin_url(self.directory, port))
            )
            self.callback(self.servers[-1].kill)
        self.primary, self.standby = self.servers
        rules = folder / "postgres/pg_hba.conf"
        rules.write_text("host postgres haproxy 127.0.0.1/32 trust\n" + rules.read_text())
        self.primary.start()
        self.primary.sql("CREATE ROLE haproxy LOGIN")
        return self

    def protect(self, *, synchronous=True, copy=True):
        if copy:
            self.standby.copy(self.primary)
        self.standby.follow(self.primary)
        self.primary.set("synchronous_standby_names", "*" if synchronous else "")
        if synchronous:
            is_waited_for = "SELECT FROM pg_stat_replication WHERE sync_state = 'sync'"
            wait_until(lambda: self.primary.sql(is_waited_for))

    def promote(self):
        assert self.standby.sql("SELECT pg_promote()") == [(True,)]
        self.primary, self.standby = self.standby, self.primary

    def url_of_both(self):
        first, second = self.servers
        url = urlsplit(snippet("text", at_1=first.port, at_2=second.port).strip())
        login = urlsplit(first.url).netloc.partition("@")[0]
        hosts = url.netloc.partition("@")[2]
        return url._replace(netloc=f"{login}@{hosts}", path="/postgres").geturl()

    def url_of_haproxy(self):
        (first, second), port = self.servers, self.ports.reserve()
        self._run_haproxy(snippet("haproxy", at_1=first.port, at_2=second.port, at_10=port))
        url = at_port(first.url, port)
        # Until its first checks it takes both in turn.
        wait_until(lambda: _is_primary(url) and _is_primary(url))
        return url

    def url_that_moves(self):
        """Like a name in DNS: it checks nothing, and `move_address` closes no connection."""
        port, self._control = self.ports.reserve(), self.ports.reserve()
        self._run_haproxy(
            f"global\n stats socket ipv4@127.0.0.1:{self._control} level admin\n"
            "defaults\n timeout connect 2s\n timeout client 1h\n timeout server 1h\n"
            f"listen postgres\n bind 127.0.0.1:{port}\n server one 127.0.0.1:{self.primary.port}\n"
        )
        url = at_port(self.primary.url, port)
        wait_until(lambda: _is_primary(url))
        return url

    def move_address(self):
        with socket.create_connection(("127.0.0.1", self._control)) as control:
            control.sendall(b"set server postgres/one addr 127.0.0.1 port %d\n" % self.primary.port)
            assert b"port changed" in control.recv(1000)

    def _run_haproxy(self, config):
        file, program = self.folder / f"haproxy-{self.ports.reserve()}.cfg", packaged(HAPROXY)
        file.write_text(f"global\n maxconn 200\n{config}")
        self.enter_context(_running(program, "-db", "-f", file))


def _is_primary(url):
    with suppress(psycopg.OperationalError), psycopg.connect(url) as connection:
        return connection.execute("SELECT NOT pg_is_in_recovery()").fetchone()[0]


@contextmanager
def pgbouncer(urls, mode, port_behind=None, **more):
    """Yields its port. It lets in the user of each of `urls`."""
    logins = [urlsplit(url) for url in urls]
    program = packaged(PGBOUNCER)
    with tempfile.TemporaryDirectory() as name, Ports() as ports:
        folder, port = Path(name), ports.reserve()
        folder.chmod(0o755)
        users = folder / "userlist.txt"
        users.write_text("".join(f'"{at.username}" "{at.password}"\n' for at in logins))
        config = snippet("ini", at_1=port_behind or logins[0].port, at_20=port)
        config = config.replace("/etc/pgbouncer", name).replace("= transaction", f"= {mode}")
        more = {"unix_socket_dir": "", "log_connections": 0, "log_disconnections": 0} | more
        file = folder / "pgbouncer.ini"
        file.write_text(config + "".join(f"{k} = {v}\n" for k, v in more.items()))
        account = postgres._account()  # it refuses root, as PostgreSQL does
        with _running(program, *(["-u", account.pw_name] if account else []), file):
            wait_until(lambda: _is_listening(port))
            yield port


def _is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


@contextmanager
def _running(program, *arguments):
    command = [program, *arguments]
    with subprocess.Popen(command, env=environment_for(program)) as process:
        try:
            yield
        finally:
            process.kill()
