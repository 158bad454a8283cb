"""Puts a worker's deadlines on this gateway's clock, which is the one that clients are told."""

import math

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
        behind_ms = int(min(self._least_ms, self._least_before_ms))
        return behind_ms if abs(behind_ms) >= _NOTICEABLE_MS else 0


def move_deadlines(update: Update, by_ms: int) -> None:
    state = update.match.state if update.HasField("match") else update.match_state
    if state.closes_at_ms:
        state.opens_at_ms += by_ms
        state.closes_at_ms += by_ms
    for seat in state.seats:
        if seat.forfeits_at_ms:
            seat.forfeits_at_ms += by_ms
