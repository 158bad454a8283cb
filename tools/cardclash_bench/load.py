"""What the simulated players do."""

from dataclasses import dataclass

from cardclash import Mode
from cardclash_bench.games import USUAL_MODE, USUAL_TURNS


class BenchError(Exception):
    """The load cannot be played. The message is one line that says why."""


@dataclass(frozen=True)
class Load:
    # Matches at once.
    concurrency: int
    # The matches are shared equally between these.
    modes: tuple[Mode, ...] = (USUAL_MODE,)
    # Before each move a player waits for a time drawn evenly from this range.
    think_s: tuple[float, float] = (0, 0)
    # None is the server's lowest.
    fee: int | None = None
    # Watch and one call per command, in place of Attach.
    unary: bool = False
    # Check each match's shuffle. In some games that makes the server send the log.
    verify: bool = False
    # How long a player keeps retrying one call before the crowd gives up.
    patience_s: float = 60

    def __post_init__(self) -> None:
        if not self.modes or self.concurrency < len(self.modes):
            raise BenchError("the concurrency must be at least the number of modes")

    def match_length_s(self, reveal_pause_s: float) -> float:
        """In the usual mode, where each turn waits for the slower of two players."""
        shortest_s, longest_s = self.think_s
        return USUAL_TURNS * (shortest_s + (longest_s - shortest_s) * 2 / 3 + reveal_pause_s)
