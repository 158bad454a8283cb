"""What the simulated players do."""

from dataclasses import dataclass

from cardclash import Mode
from cardclash_engine.card_clash.rules import REGULAR_CLASHES


class BenchError(Exception):
    """The load cannot be played. The message is one line that says why."""


@dataclass(frozen=True)
class Load:
    # Matches at once.
    concurrency: int
    # The matches are shared equally between these.
    modes: tuple[Mode, ...] = (Mode.REVEALED,)
    # Before each move a player waits for a time drawn evenly from this range.
    think_s: tuple[float, float] = (0, 0)
    # None is the server's lowest.
    fee: int | None = None
    # Watch and one call per command, in place of Attach.
    unary: bool = False
    # Check each match's shuffle. In Clash Cardz that makes the server send the log.
    verify: bool = False
    # How long a player keeps retrying one call before the crowd gives up.
    patience_s: float = 60

    def __post_init__(self) -> None:
        if not self.modes or self.concurrency < len(self.modes):
            raise BenchError("the concurrency must be at least the number of modes")

    def match_length_s(self, reveal_pause_s: float) -> float:
        """Of Card Clash, where each clash waits for the slower of two players."""
        shortest_s, longest_s = self.think_s
        return REGULAR_CLASHES * (shortest_s + (longest_s - shortest_s) * 2 / 3 + reveal_pause_s)
