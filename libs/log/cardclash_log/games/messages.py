"""What a game supplies so that its matches can be logged, shown and played through the API."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from cardclash_engine.table.view import View
from cardclash_proto.v1 import common_pb2, play_pb2


class Codec(NamedTuple):
    """One engine type and its protobuf message. `write` fills in an empty message."""

    write: Callable[[Any, Any], None]
    read: Callable[[Any], Any]


@dataclasses.dataclass(frozen=True)
class GameMessages:
    name: str  # the engine's
    field: str  # this game's member of each `oneof game` and of MatchState.view
    api_game: "common_pb2.Game.ValueType"
    seats: "Mapping[common_pb2.Mode.ValueType, int]"  # how many, for each of its modes
    mode_of: "Callable[[Any], common_pb2.Mode.ValueType]"  # given the engine's setup
    setup: Codec
    deal: Codec
    move: Codec
    reveal: Codec
    # Fills in the public view from the table's, given the seat's highlighted move or None. Of the
    # finished turns it writes only the last `len(view.timed_out)`.
    write_view: Callable[[View, Any, Any], None]
    # The turn and the move that a command names, or None if the command is another game's.
    read_command: Callable[[play_pb2.AttachRequest], tuple[int, Any] | None]
    # What people call the game, and each of its modes.
    title: str = ""
    mode_titles: Mapping[int, str] = dataclasses.field(default_factory=dict)
    # The lists in its view of which an update has only the new entries.
    growing_lists: tuple[str, ...] = ()
    # The modes in which skill counts. Each has a rating of its own.
    rated_modes: "tuple[common_pb2.Mode.ValueType, ...]" = ()

    def mode_title(self, setup: Any) -> str:
        return self.mode_titles[self.mode_of(setup)]
