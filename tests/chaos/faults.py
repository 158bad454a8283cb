"""The faults, and the schedule that a seed makes of them."""

import itertools
import random
from typing import NamedTuple

from cardclash_runtime.bus.subjects import SERVICES
from cardclash_stack.settings import Settings
from tests.chaos.proxy import COMMITS

REPLICAS = 2
STEP_S = 60
FAULTS_IN_A_BURST = 5
# Of a split: whether packets are lost on their way to the target, and on their way from it.
WAYS = {"split": (True, True), "drop to": (True, False), "drop from": (False, True)}

_LEASE_S = Settings.model_fields["lease_s"].default
_DOWN_S = (0, 2)
_SHORT_S = (0.5, 4)
_MEDIUM_S = (4, 10)
_PAST_THE_LEASE_S = (_LEASE_S + 2, _LEASE_S + 5)
# Past the time for which a seat that is cut off has its clock held, and a turn after that.
_PAST_THE_HOLD_S = (20, 22)


class Fault(NamedTuple):
    kind: str
    target: str  # a process's name, or for a lost reply the commit's
    replicas: tuple[int, ...]
    lasts_s: float
    # Of a split: the processes on its other side. Without them, that is everybody else.
    other_side: str = ""

    @property
    def name(self):
        side = f" and {self.other_side}" if self.other_side else ""
        nodes = " (all nodes)" if len(self.replicas) > 1 else ""
        return f"{self.kind} {self.target}{side}{nodes}"

    @property
    def step_s(self):
        return {"clock ahead": STEP_S, "clock behind": -STEP_S}.get(self.kind, 0)


def one_of_each(draw, nats_nodes, resume=False):
    """Every kind of fault, shuffled. Each target has one of the ways in which a network splits."""
    nodes = tuple(range(1, nats_nodes + 1))
    counts = {**dict.fromkeys(SERVICES, REPLICAS), "nats": nats_nodes, "postgres": 1}

    def on(target, kind, span_s, other_side=""):
        replica = draw.randint(1, counts[target])
        return Fault(kind, target, (replica,), draw.uniform(*span_s), other_side)

    def shuffled(*items):
        return draw.sample(items, len(items))

    spans_s = {"kill": _DOWN_S, "freeze": _SHORT_S, "long freeze": _PAST_THE_LEASE_S}
    faults = [on(target, *strike) for target in counts for strike in spans_s.items()]
    faults += [Fault("lose reply", commit, (), 0) for commit in COMMITS]
    faults.append(Fault("wipe", "nats", nodes, draw.uniform(*_DOWN_S)))
    if nats_nodes > 1:
        faults.append(Fault("kill", "nats", nodes, draw.uniform(*_DOWN_S)))
        # A node that is lost with its disk, and replaced some time later.
        faults.append(on("nats", "wipe", _SHORT_S))
        faults.append(on("nats", "split", _PAST_THE_HOLD_S, other_side="nats"))
    if resume:
        faults.append(on("match", "drain", (0, 0)))

    splits = shuffled(*itertools.product(WAYS, (_SHORT_S, _PAST_THE_LEASE_S)))
    faults += [on(target, *split) for target, split in zip(counts, splits, strict=True)]
    for server in ("nats", "postgres"):
        way, span_s = draw.choice(splits)
        faults.append(on(draw.choice(SERVICES), way, span_s, other_side=server))
    faults.append(on(draw.choice(SERVICES), "dead connection", _PAST_THE_LEASE_S))
    faults.append(on("postgres", "full disk", _MEDIUM_S))
    steps = itertools.cycle(shuffled("clock ahead", "clock behind"))
    faults += [on(target, next(steps), _MEDIUM_S) for target in (*SERVICES, "postgres")]
    return shuffled(*faults)


def in_bursts(faults, draw, gap_s):
    """Each burst is a list of faults with the wait before each, so that they overlap."""
    faults = iter(faults)
    while burst := list(itertools.islice(faults, FAULTS_IN_A_BURST)):
        yield [(draw.uniform(0, 2 * gap_s), fault) for fault in burst]


def schedule(seed, nats_nodes, gap_s, resume, rounds=None):
    """Bursts of `one_of_each`, that many times or without end."""
    draw = random.Random(seed)
    times = itertools.count() if rounds is None else range(rounds)
    faults = (fault for _ in times for fault in one_of_each(draw, nats_nodes, resume))
    return in_bursts(faults, draw, gap_s)
