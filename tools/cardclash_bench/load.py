"""What the simulated players do."""

from dataclasses import dataclass
from enum import StrEnum

from cardclash import Mode
from cardclash_bench.games import USUAL_MODE, USUAL_TURNS


class BenchError(Exception):
    """The load cannot be played. The message is one line that says why."""


class Transport(StrEnum):
    GRPC = "grpc"  # the SDK
    WEBSOCKET = "websocket"  # the page
    CONNECT = "connect"  # the page, where WebSockets are blocked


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
    # With any but gRPC, the crowd's addresses are those of the web ports.
    transport: Transport = Transport.GRPC
    # Make the calls of version 0.1.0's page, which has no WebSocket.
    old_page: bool = False
    # Players who stay connected and never queue.
    idle: int = 0

    def __post_init__(self) -> None:
        if not self.modes or self.concurrency < len(self.modes):
            raise BenchError("the concurrency must be at least the number of modes")
        if self.transport is not Transport.GRPC and (self.unary or self.verify):
            raise BenchError("unary calls and checked shuffles are for the transport grpc")
        if self.old_page and self.transport is not Transport.CONNECT:
            raise BenchError("the old page has only the transport connect")

    def match_length_s(self, reveal_pause_s: float) -> float:
        """In the usual mode, where each turn waits for the slower of two players."""
        shortest_s, longest_s = self.think_s
        return USUAL_TURNS * (shortest_s + (longest_s - shortest_s) * 2 / 3 + reveal_pause_s)
