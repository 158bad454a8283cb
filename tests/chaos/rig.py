"""The processes under test, and how each fault is done to them. Every method blocks."""

import shutil
import signal
import sys
import threading
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from subprocess import PIPE, Popen
from urllib.parse import urlsplit

import psutil

from cardclash_runtime.bus.subjects import SERVICES
from cardclash_stack.control import WAIT_TIMEOUT_S
from cardclash_stack.launch import launched_stack
from cardclash_stack.plan import Plan
from tests.chaos import proxy
from tests.chaos.faults import REPLICAS
from tests.support.stack import prepare_data_dir

# Every clock that concerns an outage keeps its default.
SETTINGS = {"reveal_pause_s": 0, "bot_pause_s": 0.05, "house_wait_s": 0.3}


@contextmanager
def running_proxy(url):
    """The proxy's process, and `url` as it reads through the proxy."""
    port = urlsplit(url).port
    command = [sys.executable, "-P", proxy.__file__, str(port)]
    with Popen(command, stdin=PIPE, stdout=PIPE, text=True, start_new_session=True) as relay:
        try:
            yield relay, url.replace(f":{port}/", f":{int(relay.stdout.readline())}/")
        finally:
            relay.kill()


@contextmanager
def running_rig(folder: Path, nats_nodes, resume=False, **settings):
    """PostgreSQL runs in one stack, and the rest in another that reaches it through the proxy."""
    with ExitStack() as up:
        (folder / "database").mkdir()
        prepare_data_dir(folder / "database")
        database = up.enter_context(launched_stack(folder / "database", Plan(servers_only=True)))
        url = database.status().credentials.admin_database_url
        relay, by_proxy = up.enter_context(running_proxy(url))
        plan = Plan(replicas=dict.fromkeys(SERVICES, REPLICAS), nats_nodes=nats_nodes)
        settings = {**SETTINGS, **settings, "database_url": by_proxy}
        settings["after_crash"] = "resume" if resume else "refund"
        stack = up.enter_context(launched_stack(folder / "services", plan, settings))
        yield Rig(stack, database, relay, resume)


class Rig:
    def __init__(self, stack, database, relay, resume):
        self.stack = stack
        self.resume = resume
        self.struck = []  # each fault of a process, with the Unix times of its start and end
        self.admin_url = database.status().credentials.admin_database_url
        self.gateways = [process.grpc for process in stack.processes("gateway")]
        self._database = database
        self._relay = relay
        self._nats_nodes = len(stack.processes("nats"))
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
        stack = self._database if fault.target == "postgres" else self.stack
        with ExitStack() as turns:
            for replica in fault.replicas:
                turns.enter_context(self._turns[fault.target, replica])
            on_begun(fault)
            began_at = time.time()
            with ExitStack() as struck:
                for replica in fault.replicas:
                    struck.enter_context(self._strike(stack, fault, replica))
                time.sleep(fault.lasts_s)
            for replica in fault.replicas:
                _wait_until_started(stack, fault.target, replica)
            self.struck.append((fault, began_at, time.time()))

    @contextmanager
    def _strike(self, stack, fault, replica):
        if fault.kind == "drain":
            _drain(_wait_until_started(stack, fault.target, replica))
            yield
            return
        family = _frozen_family(stack, fault.target, replica)
        try:
            if "freeze" in fault.kind:
                yield
                return
            # Its children first, or PostgreSQL's would have time to end in good order.
            _signal(family[1:], signal.SIGKILL)
            with stack.held_down(fault.target, replica):
                if fault.kind == "wipe":
                    home = stack.data_dir / "nats" / f"{replica}-of-{self._nats_nodes}"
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


def _drain(process):
    with suppress(psutil.NoSuchProcess):
        process.terminate()
        process.wait(WAIT_TIMEOUT_S)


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
