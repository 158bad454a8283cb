"""A match's state, and how long it is left alone between checks."""

from dataclasses import dataclass
from enum import StrEnum

# In sweeps. With the wait for the next sweep, a lost ending is still found within 30 s.
LONGEST_WAIT = 4


class State(StrEnum):
    PAIRED = "paired"
    PLAYING = "playing"


@dataclass(frozen=True)
class Match:
    id: str
    state: State = State.PAIRED
    attempts: int = 0  # how often its pairing has been announced again


def checked(match: Match, is_live: bool) -> Match:
    """After the match service has said that it has not ended. If PAIRED, it is announced again."""
    if is_live:
        return Match(match.id, State.PLAYING, match.attempts)
    return Match(match.id, State.PAIRED, match.attempts + 1)


def overdue_s(paired_for_s: float, sweep_s: float) -> float:
    """A match that has started is still PAIRED until its first check, two sweeps later at most."""
    return max(0, paired_for_s - 2 * sweep_s)


def next_check_in_s(match: Match, sweep_s: float) -> float:
    if match.state is State.PLAYING:
        return sweep_s * LONGEST_WAIT
    # One lost event is put right at once. A service that is down is not buried under repeats.
    doublings = min(match.attempts - 1, LONGEST_WAIT)
    return sweep_s * min(2.0**doublings, LONGEST_WAIT)
