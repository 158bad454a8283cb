"""Stands in for NATS. It keeps events until the schedule delivers them, and carries calls."""

from types import SimpleNamespace
from typing import NamedTuple

import nats.errors

from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_runtime.bus import subjects
from cardclash_runtime.errors import UnavailableError


class Envelope(NamedTuple):
    consumer: str
    subject: str
    body: bytes


class Network:
    """Every process's Bus, as far as the handlers use one."""

    is_direct = False

    def __init__(self, replicas, draw, goes_wrong):
        self.waiting: list[Envelope] = []
        self.published: set[tuple[str, bytes]] = set()
        self.client = SimpleNamespace(jetstream=lambda: SimpleNamespace(publish=self.store))
        self._replicas = replicas
        self._draw = draw
        self._goes_wrong = goes_wrong

    async def store(self, subject, body, timeout=None):
        if self._goes_wrong("publish refused"):
            raise nats.errors.TimeoutError
        self.published.add((subject, body))
        for consumer, wanted in subjects.CONSUMES.items():
            if subject in wanted:
                self.waiting.append(Envelope(consumer, subject, body))
        if self._goes_wrong("publish unconfirmed"):
            raise nats.errors.TimeoutError

    def pick_batch(self, most):
        """Any events for one handler, in any order. They wait until they are acknowledged."""
        first = self._draw.choice(sorted(self.waiting))
        alike = sorted(envelope for envelope in self.waiting if envelope[:2] == first[:2])
        return self._draw.sample(alike, min(most, len(alike)))

    def acknowledge(self, envelopes):
        for envelope in envelopes:
            if envelope in self.waiting:
                self.waiting.remove(envelope)

    def replica_of(self, service):
        running = [
            r for r in self._replicas if r.service == service and r.serving and r.process.runs
        ]
        return self._draw.choice(running) if running else None

    async def call(self, service, request, response, caller=None, **options):
        replica = self.replica_of(service)
        if replica is None or self._goes_wrong("call lost"):
            raise UnavailableError("the call was lost")
        answer = await replica.answers[type(request)](request, caller or Caller())
        if self._goes_wrong("answer lost"):
            raise UnavailableError("the answer was lost")
        return answer

    async def publish(self, subject, message):
        """Core NATS carries nothing else that a decision about coins depends on."""

    async def subscribe(self, subject, kind, handle):
        """See `publish`."""
