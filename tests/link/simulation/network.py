"""Simulated time, and a bus that does its worst within the protocol's one assumption."""

import heapq
import itertools
from collections import Counter

from cardclash_link.timing import NEW_COUNT_AFTER_S

# The assumption: no message is overtaken by more than this.
_LONGEST_DELAY_S = NEW_COUNT_AFTER_S - 1
_LATENCY_S = 0.002


class Clock:
    def __init__(self):
        self.now_s = 0.0
        self._due = []
        self._order = itertools.count()

    def at(self, when_s, action, *arguments):
        heapq.heappush(self._due, (when_s, next(self._order), action, arguments))

    def run_until(self, end_s):
        while self._due and self._due[0][0] <= end_s:
            self.now_s, _, action, arguments = heapq.heappop(self._due)
            action(*arguments)
        self.now_s = end_s


class Process:
    """Its jobs are generators, which yield how long to sleep."""

    def __init__(self, name, clock):
        self.id = name
        self.clock = clock
        self.died_at_s = None
        self.cut_until_s = {"in": 0, "out": 0}
        self.held_until_s = 0  # its connection is frozen, and loses nothing

    def later(self, delay_s, action, *arguments):
        self.clock.at(self.clock.now_s + delay_s, self.if_alive, action, *arguments)

    def if_alive(self, action, *arguments):
        if self.died_at_s is None:
            action(*arguments)

    def run(self, job):
        if (sleep_s := next(job, None)) is not None:
            self.later(sleep_s, self.run, job)

    @property
    def is_reachable(self):
        return self.clock.now_s >= max(self.held_until_s, *self.cut_until_s.values())


class Network:
    def __init__(self, clock, draw):
        self.faults = Counter()
        self.rate = 0  # of each kind of fault, for each message
        self._clock = clock
        self._draw = draw

    def happens(self, fault):
        if happened := self._draw.random() < self.rate:
            self.faults[fault] += 1
        return happened

    def send(self, sender, receiver, kind, data):
        now_s = self._clock.now_s
        if now_s < max(sender.cut_until_s["out"], receiver.cut_until_s["in"]):
            return
        if (held_until_s := max(sender.held_until_s, receiver.held_until_s)) > now_s:
            delays_s = [held_until_s - now_s]
        else:
            delays_s = [] if self.happens("loss") else [self._delay_s()]
            if self.happens("repeat"):
                delays_s.append(self._draw.uniform(0, _LONGEST_DELAY_S))
        for delay_s in delays_s:
            # Rounded, so that what was held together arrives in its order.
            arrives_s = round(now_s + delay_s + _LATENCY_S, 6)
            self._clock.at(arrives_s, receiver.if_alive, receiver.receive, kind.FromString(data))

    def publish(self, sender, receivers, message):
        for receiver in receivers:
            self.send(sender, receiver, type(message), message.SerializeToString())

    def _delay_s(self):
        return self._draw.uniform(0, _LONGEST_DELAY_S) if self.happens("delay") else 0
