"""The faults, and the schedule that a seed makes of them."""

import random
from typing import NamedTuple

from cardclash_runtime.bus.subjects import SERVICES
from cardclash_stack.settings import Settings
from tests.chaos.proxy import COMMITS

REPLICAS = 2

_LEASE_S = Settings.model_fields["lease_s"].default
_DOWN_S = (0, 2)
_SHORT_S = (0.5, 4)
_PAST_THE_LEASE_S = (_LEASE_S + 2, _LEASE_S + 5)


class Fault(NamedTuple):
    kind: str  # kill, freeze, long freeze, wipe, drain or lose reply
    target: str  # a process's name, or for a lost reply the commit's
    replicas: tuple[int, ...]
    lasts_s: float

    @property
    def name(self):
        return f"{self.kind} {self.target}{' (all nodes)' if len(self.replicas) > 1 else ''}"


def one_of_each(draw, nats_nodes, resume=False):
    """Every kind of fault on every target, shuffled."""
    nodes = tuple(range(1, nats_nodes + 1))
    counts = {**dict.fromkeys(SERVICES, REPLICAS), "nats": nats_nodes, "postgres": 1}
    spans_s = {"kill": _DOWN_S, "freeze": _SHORT_S, "long freeze": _PAST_THE_LEASE_S}
    faults = [
        Fault(kind, name, (draw.randint(1, count),), draw.uniform(*span_s))
        for name, count in counts.items()
        for kind, span_s in spans_s.items()
    ]
    faults += [Fault("lose reply", commit, (), 0) for commit in COMMITS]
    faults.append(Fault("wipe", "nats", nodes, draw.uniform(*_DOWN_S)))
    if nats_nodes > 1:
        faults.append(Fault("kill", "nats", nodes, draw.uniform(*_DOWN_S)))
        # A node that is lost with its disk, and replaced some time later.
        faults.append(Fault("wipe", "nats", (draw.choice(nodes),), draw.uniform(*_SHORT_S)))
    if resume:
        faults.append(Fault("drain", "match", (draw.randint(1, REPLICAS),), 0))
    draw.shuffle(faults)
    return faults


def schedule(seed, nats_nodes, gap_s, resume=False):
    """Endless: each fault with the wait before it. One need not end before the next begins."""
    draw = random.Random(seed)
    while True:
        for fault in one_of_each(draw, nats_nodes, resume):
            yield draw.uniform(0, 2 * gap_s), fault
