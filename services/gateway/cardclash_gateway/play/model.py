"""How many streams a gateway takes."""

from collections import Counter

from cardclash_runtime.errors import ApiError, UnavailableError

# Players who return to a match may fill the gateway this far beyond its limit.
_ROOM_TO_RETURN = 1.5


class Capacity:
    """Until its transport lets go of it, even a closed stream holds memory, and so counts."""

    def __init__(self, max_streams: int, max_per_player: int) -> None:
        self._max_streams = max_streams
        self._max_per_player = max_per_player
        self._held: Counter[str] = Counter()
        self._held_in_all = 0

    @property
    def has_room_to_return(self) -> bool:
        return self._held_in_all < _ROOM_TO_RETURN * self._max_streams

    def take(self, player_id: str) -> None:
        """Whether the player is in a match is not known yet, so it is taken to be."""
        if not self.has_room_to_return:
            raise _full()
        if self._held[player_id] >= self._max_per_player:
            raise ApiError("LIMIT_REACHED", f"you already have {self._max_per_player} streams open")
        self._held[player_id] += 1
        self._held_in_all += 1

    def check_room_for_idle_player(self) -> None:
        """After `take`, once the player has turned out not to be in a match."""
        if self._held_in_all > self._max_streams:
            raise _full()

    def release(self, player_id: str) -> None:
        self._held[player_id] -= 1
        self._held_in_all -= 1
        if not self._held[player_id]:
            del self._held[player_id]


def _full() -> UnavailableError:
    return UnavailableError("this gateway has all the streams that it can hold", retry_after_s=1)
