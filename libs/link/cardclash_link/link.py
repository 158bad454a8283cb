"""What both ends know of one link: the numbers each way, and when the other end was last heard."""

import math
from dataclasses import dataclass
from enum import Enum, auto

from cardclash_link.timing import NEW_COUNT_AFTER_S


class Arrival(Enum):
    IN_ORDER = auto()
    # It counts, but messages before it were lost.
    AFTER_LOSS = auto()
    # A repeat, or overtaken and so already treated as lost. It must have no effect.
    STALE = auto()


@dataclass(slots=True)
class Link:
    sent: int = 0
    received: int = 0
    heard_at_s: float = -math.inf

    def next_number(self) -> int:
        self.sent += 1
        return self.sent

    def skip_number(self) -> None:
        """The other end will take the gap for a loss."""
        self.sent += 1

    def receive(self, number: int, now_s: float) -> Arrival:
        if number <= self.received and self.silence_s(now_s) < NEW_COUNT_AFTER_S:
            return Arrival.STALE
        is_next = number == self.received + 1
        self.received, self.heard_at_s = number, now_s
        return Arrival.IN_ORDER if is_next else Arrival.AFTER_LOSS

    def silence_s(self, now_s: float) -> float:
        return now_s - self.heard_at_s
