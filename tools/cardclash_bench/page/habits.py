"""When a version of the page reads, retries and reconnects. clients/web/src is the authority."""

import random
from abc import ABC, abstractmethod
from collections.abc import Sequence

BALANCE, PROGRESS = "GetBalance", "GetProgress"
EVERYTHING = "GetServerConfig", BALANCE, PROGRESS
RETRIES_S = (0.2, 0.5, 1, 2)
_LONGEST_RETRY_AFTER_S = 3


def _jittered(wait_s: float) -> float:
    return wait_s * random.uniform(0.5, 1.5)


def _step(waits_s: Sequence[float], failures: int) -> float:
    return _jittered(waits_s[min(failures, len(waits_s) - 1)])


class Habits(ABC):
    before_signing_in: Sequence[str]
    # What it reads when a match starts, ends or is settled: as the stream tells it, or after a gap.
    on_news: Sequence[str]
    on_start_missed: Sequence[str]
    on_ending_missed: Sequence[str]
    on_settlement_unexpected: Sequence[str]
    # How long it waits for one of those before it asks for the next.
    go_on_after_s: float
    # One for its stream, and those that its calls leave open.
    connections: int
    # From an ending that may be rated, the wait before each time that it asks what has changed.
    rating_waits_s: Sequence[float]

    @abstractmethod
    def retry_s(self, wait_s: float, asked_s: float) -> float: ...

    @abstractmethod
    def reconnect_s(self, failures: int, is_busy: bool, asked_s: float) -> float: ...

    @abstractmethod
    def catch_up_s(self) -> float:
        """From a reconnect until it reads everything again."""

    @abstractmethod
    def poll_s(self, polls: int) -> float: ...

    @abstractmethod
    def settlement_s(self, is_on_its_way: bool) -> float:
        """From an ending until it asks for a settlement that has not come."""

    @abstractmethod
    def read_again_s(self, failures: int) -> float: ...


class Current(Habits):
    before_signing_in = ("GetServerConfig",)
    on_news = ()
    on_start_missed = on_settlement_unexpected = (BALANCE,)
    on_ending_missed = (PROGRESS,)
    go_on_after_s, connections = 1, 2
    rating_waits_s = (2, 1, 1, 2, 4, 8, 16)

    def retry_s(self, wait_s: float, asked_s: float) -> float:
        return min(asked_s, _LONGEST_RETRY_AFTER_S) + _jittered(wait_s)

    def reconnect_s(self, failures: int, is_busy: bool, asked_s: float) -> float:
        return asked_s + _step((0.25, 0.5, 1, 1.5) if is_busy else (4, 6), failures)

    def catch_up_s(self) -> float:
        return _jittered(30)

    def poll_s(self, polls: int) -> float:
        return _step((1.5, 3, 4.5, 6), polls)

    def settlement_s(self, is_on_its_way: bool) -> float:
        return _jittered(4 if is_on_its_way else 1.5)

    def read_again_s(self, failures: int) -> float:
        return _step((2, 4, 8, 16), failures)


class OfFirstRelease(Habits):
    """Version 0.1.0's, which a tab that is left open goes on running."""

    before_signing_in = ()
    on_news = on_start_missed = on_ending_missed = on_settlement_unexpected = EVERYTHING
    go_on_after_s, connections = 0, 4
    rating_waits_s = ()

    def retry_s(self, wait_s: float, asked_s: float) -> float:
        return max(wait_s, min(asked_s, _LONGEST_RETRY_AFTER_S))

    def reconnect_s(self, failures: int, is_busy: bool, asked_s: float) -> float:
        return max(asked_s, _step((0, 0.3, 0.7, 1.5, 2), failures))

    def catch_up_s(self) -> float:
        return 0

    def poll_s(self, polls: int) -> float:
        return 1.5

    def settlement_s(self, is_on_its_way: bool) -> float:
        return 1.5

    def read_again_s(self, failures: int) -> float:
        return 2


def habits_of(old_page: bool) -> Habits:
    return OfFirstRelease() if old_page else Current()
