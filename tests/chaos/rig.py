"""The processes under test, and how each fault is done to them. Every method blocks."""

import dataclasses
import json
import os
import shutil
import signal
import sys
import threading
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from subprocess import PIPE, Popen

import psutil

from cardclash_runtime.bus.subjects import SERVICES
from cardclash_stack.control import WAIT_TIMEOUT_S, RunningStack
from cardclash_stack.launch import setting_variables
from cardclash_stack.status import Process
from tests.chaos import proxy, up
from tests.chaos.faults import REPLICAS, WAYS
from tests.chaos.hosts import PLAYERS, Network
from tests.support.disk import Disk
from tests.support.stack import prepare_data_dir

# Room for PostgreSQL's 1 GB of WAL, and for the matches.
_DISK_MB = 2048
# Every clock that concerns an outage keeps its default.
SETTINGS = {
    "reveal_pause_s": 0,
    "bot_pause_s": 0.05,
    "house_wait_s": 0.3,
    "unlimited_addresses": PLAYERS,
}


@contextmanager
def running_proxy(*arguments):
    """The proxy's process, and its port."""
    command = [sys.executable, "-P", proxy.__file__, *map(str, arguments)]
    with Popen(command, stdin=PIPE, stdout=PIPE, text=True, start_new_session=True) as relay:
        try:
            yield relay, int(relay.stdout.readline())
        finally:
            relay.kill()


@contextmanager
def running_rig(folder: Path, nats_nodes, resume=False, **settings):
    """Only in a process that is `isolated`."""
    folder.chmod(0o711)  # PostgreSQL may run as another user, and reads its clock here
    settings = {**SETTINGS, **settings, "after_crash": "resume" if resume else "refund"}
    counts = {**dict.fromkeys(SERVICES, REPLICAS), "nats": nats_nodes, "postgres": 1}
    with Network(folder) as network, Disk(_DISK_MB) as disk, ExitStack() as running:
        for name, count in counts.items():
            for replica in range(1, count + 1):
                network.add(Process(name=name, replica=replica).label)
        data_dir, database = folder / "data", network.hosts["postgres"]
        prepare_data_dir(data_dir)
        disk.take_postgres(data_dir)
        with database.entered():
            port = proxy.DATABASE_PORT
            relay, _ = running.enter_context(running_proxy(port, database.address, port))
        command = [sys.executable, "-m", up.__name__, data_dir]
        variables = os.environ | setting_variables(settings)
        stack = running.enter_context(
            Popen(command, stdin=PIPE, stdout=PIPE, text=True, env=variables, process_group=0)
        )
        hosts = {label: dataclasses.astuple(host) for label, host in network.hosts.items()}
        print(json.dumps(hosts), file=stack.stdin, flush=True)
        assert stack.stdout.readline() == "ready\n", "the stack did not start"
        yield Rig(RunningStack(data_dir), network, disk, relay, resume)


class Rig:
    def __init__(self, stack, network, disk, relay, resume):
        self.stack = stack
        self.resume = resume
        self.struck = []  # each fault of a process, with the Unix times of its start and end
        self.admin_url = stack.status().credentials.admin_database_url
        self._network = network
        self._disk = disk
        self._relay = relay
        self._turns = defaultdict(threading.Lock)
        self._replies_lost = {commit: threading.Semaphore(0) for commit in proxy.COMMITS}
        threading.Thread(target=self._hear_proxy, daemon=True).start()

    def _hear_proxy(self):
        for line in self._relay.stdout:
            if lost := self._replies_lost.get(line.strip()):
                lost.release()

    def inflict(self, fault, on_begun):
        """Returns when the fault is over. Two faults of the same process take turns."""
        if fault.kind == "lose reply":
            with self._turns[fault.target]:
                on_begun(fault)
                self._relay.stdin.write(f"{fault.target}\n")
                self._relay.stdin.flush()
                lost = self._replies_lost[fault.target].acquire(timeout=WAIT_TIMEOUT_S)
            assert lost, f"no {fault.target} commit was made in {WAIT_TIMEOUT_S} s"
            return
        with ExitStack() as turns:
            for replica in fault.replicas:
                turns.enter_context(self._turns[fault.target, replica])
            on_begun(fault)
            began_at = time.time()
            with self.during(fault):
                time.sleep(fault.lasts_s)
            for replica in fault.replicas:
                _wait_until_started(self.stack, fault.target, replica)
            self.struck.append((fault, began_at, time.time()))

    @contextmanager
    def during(self, fault):
        strikes = {
            **dict.fromkeys(WAYS, self._split),
            **dict.fromkeys(("clock ahead", "clock behind"), self._step_clock),
            **dict.fromkeys(("freeze", "long freeze", "kill", "wipe"), self._stop),
            "dead connection": self._lose_connection,
            "drain": self._drain,
            "full disk": lambda *_: self._disk.full(),
        }
        with ExitStack() as struck:
            for replica in fault.replicas:
                struck.enter_context(strikes[fault.kind](fault, replica))
            yield

    def keep_database(self):
        """A copy among the logs, since its disk goes with this process."""
        with self.stack.held_down("postgres", number=signal.SIGINT):
            cluster = self.stack.data_dir / "postgres"
            shutil.copytree(cluster, cluster.with_name("postgres-at-the-end"))

    def host(self, name, replica):
        return self._network.hosts[self.stack.process(name, replica).label]

    def _addresses(self, name):
        return {self.host(name, p.replica).address for p in self.stack.processes(name)}

    @contextmanager
    def _split(self, fault, replica):
        target = {self.host(fault.target, replica).address}
        everybody = {PLAYERS, *(host.address for host in self._network.hosts.values())}
        others = (self._addresses(fault.other_side) or everybody) - target
        drops_to, drops_from = WAYS[fault.kind]
        with ExitStack() as dropped:
            if drops_to:
                dropped.enter_context(self._network.dropping(others, target))
            if drops_from:
                dropped.enter_context(self._network.dropping(target, others))
            yield

    def nats_connections(self, name, replica):
        """The process's own port for each of its open connections, with the node's address."""
        nodes = self._addresses("nats")
        return {p: node for p, node in self.host(name, replica).peers().items() if node in nodes}

    def _lose_connection(self, fault, replica):
        """As when a firewall forgets it. A new connection works."""
        ports = list(self.nats_connections(fault.target, replica))
        target = [self.host(fault.target, replica).address]
        # No socket has port 1. The process may be between two connections just now.
        return self._network.dropping(self._addresses("nats"), target, ports or [1])

    @contextmanager
    def _step_clock(self, fault, replica):
        host = self.host(fault.target, replica)
        host.set_clock(fault.step_s)
        try:
            yield
        finally:
            host.set_clock(0)

    @contextmanager
    def _drain(self, fault, replica):
        with suppress(psutil.NoSuchProcess):
            process = _wait_until_started(self.stack, fault.target, replica)
            process.terminate()
            process.wait(WAIT_TIMEOUT_S)
        yield

    @contextmanager
    def _stop(self, fault, replica):
        stack = self.stack
        family = _frozen_family(stack, fault.target, replica)
        try:
            if "freeze" in fault.kind:
                yield
                return
            # Its children first, or PostgreSQL's would have time to end in good order.
            _signal(family[1:], signal.SIGKILL)
            with stack.held_down(fault.target, replica):
                if fault.kind == "wipe":
                    home = stack.data_dir / "nats" / f"{replica}-of-{len(stack.processes('nats'))}"
                    shutil.rmtree(home / "jetstream", ignore_errors=True)
                yield
        finally:
            _signal(family, signal.SIGCONT)


def _wait_until_started(stack, name, replica):
    deadline_s = time.monotonic() + WAIT_TIMEOUT_S
    while time.monotonic() < deadline_s:
        if pid := stack.process(name, replica).pid:
            with suppress(psutil.NoSuchProcess):
                if (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
                    return process
        time.sleep(0.05)
    raise TimeoutError(f"{name} {replica} was not restarted")


def _frozen_family(stack, name, replica):
    """The process and then its children, all stopped."""
    while True:
        parent = _wait_until_started(stack, name, replica)
        with suppress(psutil.NoSuchProcess):  # it has just ended by itself
            parent.suspend()
            children = parent.children(recursive=True)
            if parent.status() != psutil.STATUS_ZOMBIE:
                _signal(children, signal.SIGSTOP)
                return [parent, *children]


def _signal(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
