"""Hosts on one machine: network namespaces on a bridge, each with a wall clock of its own.

All of it is made inside a namespace that `isolated` gives, and never on the machine's network.
"""

import ctypes
import itertools
import os
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from cardclash_stack.programs import environment_for
from tests.ops.tools import FAKETIME, IP, NFT, SS, installed, packaged, run

# Where the test itself is, with its players.
PLAYERS = "10.0.0.1"

_CLONE_NEWNET = 0x40000000
_OWN_NAMESPACE = "/proc/thread-self/ns/net"
_libc = ctypes.CDLL(None, use_errno=True)


def isolated(*command):
    """`command`, to be run with a network and mounts of its own."""
    # Not as a mapped root, because PostgreSQL refuses to run as that.
    rights = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    no_proxy = [
        "env",
        *(f"--unset={name}" for name in os.environ if name.lower().endswith("_proxy")),
    ]
    return [*no_proxy, installed("unshare"), *rights, "--net", "--mount", *map(str, command)]


def is_isolated():
    return Path("/proc/net/fib_trie").read_text() == ""


@dataclass(frozen=True)
class Host:
    address: str
    namespace: str  # a path, by which any process can enter it
    clock_file: str

    @contextmanager
    def entered(self):
        """The sockets and processes that this thread makes meanwhile are on this host."""
        with _back_home(), open(self.namespace) as namespace:
            _check(_libc.setns(namespace.fileno(), _CLONE_NEWNET))
            yield

    def peers(self):
        """The address at the other end of each open TCP connection, by its port here."""
        with self.entered():
            sockets = _run(SS, "--tcp", "--numeric", "--no-header", "state", "established")
        ends = [line.split()[-2:] for line in sockets.splitlines()]
        return {int(own.rpartition(":")[2]): peer.rpartition(":")[0] for own, peer in ends}

    @property
    def clock_variables(self):
        """For a process that is to follow `set_clock`, which takes it up to a second."""
        root = packaged(FAKETIME).parents[1]
        (library,) = root.glob("lib*/**/faketime/libfaketimeMT.so.1")
        return {
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": self.clock_file,
            "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "NO_FAKE_STAT": "1",
        }

    def set_clock(self, ahead_s):
        draft = Path(f"{self.clock_file}.new")
        draft.write_text(f"{ahead_s:+}\n")
        draft.chmod(0o644)
        draft.rename(self.clock_file)


class Network(ExitStack):
    def __init__(self, folder: Path):
        """`folder` is for the clocks, and every process must be able to read it."""
        super().__init__()
        assert is_isolated(), "run this through `isolated`"
        self.hosts = {}
        self._folder = folder
        self._tables = itertools.count()
        _ip("link set lo up", "link add lan type bridge", *_configure("lan", PLAYERS))

    def add(self, name):
        number = len(self.hosts) + 2
        with _back_home():
            _check(_libc.unshare(_CLONE_NEWNET))
            held = self.enter_context(open(_OWN_NAMESPACE))  # noqa: SIM115
        namespace = f"/proc/{os.getpid()}/fd/{held.fileno()}"
        self.hosts[name] = host = Host(f"10.0.0.{number}", namespace, str(self._folder / name))
        _ip(
            f"link add port{number} type veth peer name eth0 netns {namespace}",
            f"link set port{number} master lan up",
        )
        with host.entered():
            _ip("link set lo up", *_configure("eth0", host.address))
        host.set_clock(0)
        return host

    @contextmanager
    def dropping(self, senders, receivers, ports=()):
        """Lose each packet from those addresses to these, or only to these `ports` of theirs."""
        table = f"table inet fault{next(self._tables)}"
        only = f"tcp dport {_set(ports)}" if ports else ""
        # On arrival, because a packet dropped on its way out gives its sender an error.
        rule = f"ip saddr {_set(senders)} {only} drop"
        chain = f"chain lose {{ type filter hook input priority 0; {rule}; }}"
        with ExitStack() as dropped:
            for receiver in receivers:
                self._nft(receiver, f"{table} {{ {chain}; }}")
                dropped.callback(self._nft, receiver, f"delete {table}")
            yield

    def _nft(self, address, script):
        with ExitStack() as there:
            for host in self.hosts.values():
                if host.address == address:
                    there.enter_context(host.entered())
            _run(NFT, "--file", "-", script=script)


def _configure(link, address):
    return f"address add {address}/24 dev {link}", f"link set {link} up"


def _set(members):
    return f"{{ {', '.join(map(str, members))} }}"


def _ip(*commands):
    _run(IP, "-batch", "-", script="\n".join(commands))


def _run(program, *options, script=""):
    path = packaged(program)
    return run(path, *options, input=f"{script}\n", env=environment_for(path))


@contextmanager
def _back_home():
    with open(_OWN_NAMESPACE) as home:
        try:
            yield
        finally:
            _check(_libc.setns(home.fileno(), _CLONE_NEWNET))


def _check(result):
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
