"""Moves deadlines from clock to clock: a match's, its worker's, a gateway's and a stream's.

Each of those runs steadily, so that setting a host's clock changes no countdown.
"""

import math

from cardclash_proto.v1.match_pb2 import MatchState
from cardclash_proto.v1.play_pb2 import Update

# A smaller difference may be the time on the way, and a player would not notice it.
_NOTICEABLE_MS = 250
# Longer than any stall after which a match goes on, so that a backlog does not read as skew.
_WINDOW_S = 30


class Skew:
    def __init__(self) -> None:
        self._least_ms = self._least_before_ms = math.inf
        self._window_ends_s = -math.inf

    def measure_ms(self, age_ms: int, now_s: float) -> int:
        """How far the worker's clock is behind, or 0: the least age of its recent messages."""
        if now_s >= self._window_ends_s:
            self._least_before_ms, self._least_ms = self._least_ms, math.inf
            self._window_ends_s = now_s + _WINDOW_S
        self._least_ms = min(self._least_ms, age_ms)
        return noticeable_ms(int(min(self._least_ms, self._least_before_ms)))


def noticeable_ms(difference_ms: int) -> int:
    return difference_ms if abs(difference_ms) >= _NOTICEABLE_MS else 0


def state_in(update: Update) -> MatchState:
    """An empty one, if the update is about no match."""
    if update.HasField("snapshot"):
        return update.snapshot.match.state
    return update.match.state if update.HasField("match") else update.match_state


def move_deadlines(state: MatchState, by_ms: int) -> None:
    if state.closes_at_ms:
        state.opens_at_ms += by_ms
        state.closes_at_ms += by_ms
    for seat in state.seats:
        if seat.forfeits_at_ms:
            seat.forfeits_at_ms += by_ms
