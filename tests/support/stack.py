"""The real stack, for tests: `cardclash up --port 0` in a temporary directory.

    @pytest.fixture(scope="module")
    def stack():
        with Stack({"reveal_pause_s": 0}, replicas={"match": 2}) as stack:
            yield stack
            stack.assert_books_balance()

Faults come from RunningStack: `kill`, `restart`, `held_down`, `frozen`, `send_signal` and
`wait_until_ready`. Every method blocks, so a test whose clients must keep running meanwhile calls
it through `asyncio.to_thread`.
"""

import atexit
import functools
import shutil
import subprocess
import tempfile
from collections import namedtuple
from contextlib import ExitStack
from pathlib import Path

import psycopg

from cardclash_stack.control import RunningStack
from cardclash_stack.database import wait_for_settlement
from cardclash_stack.launch import launched_stack, setting_variables
from cardclash_stack.plan import Plan
from tests.support import warm

SETTLEMENT_TIMEOUT_S = 60
LOG_LINES_ON_FAILURE = 40

# The stacks whose logs a failing test shows.
open_stacks = []


@functools.cache
def _migrated_data_dir():
    data_dir = Path(tempfile.mkdtemp(prefix="cardclash-template-"))
    atexit.register(shutil.rmtree, data_dir)
    with launched_stack(data_dir, Plan(servers_only=True), popen=warm.Popen):
        return data_dir


def prepare_data_dir(data_dir):
    """Spare a new stack the cost of creating and migrating its database."""
    data_dir.mkdir(parents=True, exist_ok=True)
    parts = (_migrated_data_dir() / part for part in ("postgres", "secrets"))
    # Twice as quick as shutil, and it keeps the files' owner.
    subprocess.run(["cp", "-pR", *parts, data_dir], check=True)


class Stack(RunningStack):
    """`settings` are named as in Settings: {"reveal_pause_s": 0} sets CARDCLASH_REVEAL_PAUSE_S."""

    popen = warm.Popen

    def __init__(self, settings=None, *, replicas=None, nats_nodes=1, monitoring=False, disk=None):
        # Several stacks share the machine, which would make each refuse matches now and then.
        self.settings = {"overload_lag_s": 60} | dict(settings or {})
        self.plan = Plan(replicas=replicas or {}, nats_nodes=nats_nodes, monitoring=monitoring)
        self.disk = disk  # PostgreSQL's, from tests/support/disk.py
        self._up = ExitStack()

    def __enter__(self):
        self.data_dir = Path(tempfile.mkdtemp(prefix="cardclash-test-"))
        open_stacks.append(self)
        try:
            prepare_data_dir(self.data_dir)
            if self.disk:
                self.disk.take_postgres(self.data_dir)
            self.start()
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise
        return self

    def __exit__(self, kind, error, traceback):
        self.stop()
        if error is not None:
            print(self.log_tails())
        open_stacks.remove(self)
        shutil.rmtree(self.data_dir)

    def start(self):
        """After `stop`, this starts it again with the same data, on other ports."""
        self._up.enter_context(launched_stack(self.data_dir, self.plan, self.settings, self.popen))

    def stop(self):
        self._up.close()

    @property
    def grpc(self):
        """The first gateway's host:port. The second's is `process("gateway", 2).grpc`."""
        return self.status().grpc

    @property
    def web(self):
        return self.status().web

    @property
    def admin_database_url(self):
        return self.status().credentials.admin_database_url

    @property
    def environment(self):
        """The variables with which a `cardclash` command finds this stack."""
        return setting_variables({"data_dir": self.data_dir})

    def database_url(self, service):
        return self.status().credentials.database_urls[service]

    def nats_url(self, service):
        return self.status().credentials.nats_urls[service]

    def sql(self, query, *parameters):
        """Run `query`, with %s for each parameter, as the auditor. Rows are named tuples."""
        return _run_sql(self.status().database_url, query, parameters)

    def admin_sql(self, query, *parameters):
        return _run_sql(self.admin_database_url, query, parameters)

    def log(self, name, replica=1):
        return Path(self.process(name, replica).log).read_text(errors="replace")

    def log_tails(self):
        tails = []
        for file in sorted(self.data_dir.glob("logs/*.log")):
            lines = file.read_text(errors="replace").splitlines()
            tails += [f"--- {file.name}", *lines[-LOG_LINES_ON_FAILURE:]]
        return "\n".join(tails)

    def assert_books_balance(self):
        pots = wait_for_settlement(self.status().database_url, SETTLEMENT_TIMEOUT_S)
        assert pots == [], f"ended matches still hold these pots: {pots}"
        lopsided = self.sql(
            "SELECT transfer_id, sum(amount) FROM wallet.ledger GROUP BY 1 HAVING sum(amount) <> 0"
        )
        assert lopsided == [], f"these transfers do not sum to zero: {lopsided}"
        overdrawn = self.sql(
            "SELECT account, sum(amount) FROM wallet.ledger"
            " WHERE account <> 'mint' GROUP BY 1 HAVING sum(amount) < 0"
        )
        assert overdrawn == [], f"these accounts are below zero: {overdrawn}"


class ColdStack(Stack):
    """Every process is a new interpreter, as it is for a user. See tests/support/warm.py."""

    popen = subprocess.Popen


class Servers(Stack):
    """Only PostgreSQL, migrated, and nats-server, for tests that run a service's code themselves.

    `database_url(service)` and `nats_url(service)` log in with that service's own rights.
    """

    def __init__(self):
        super().__init__()
        self.plan = Plan(servers_only=True)


def _run_sql(url, query, parameters):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(query, parameters or None)
        if cursor.description is None:
            return []
        row = namedtuple("Row", [column.name for column in cursor.description], rename=True)
        return [row(*values) for values in cursor]
