"""A watched match as this gateway knows it, and what each spectator is sent next.

Nothing waits for a spectator. It has only a place, and is sent what leads from there to the latest.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from google.protobuf import json_format

from cardclash_log.updates import copy_of, split, updated
from cardclash_proto.v1.match_pb2 import Match, MatchState
from cardclash_proto.v1.spectators_pb2 import SpectateResponse


class News:
    """A message but for its time. It is encoded once, however many are sent it."""

    def __init__(self, message: SpectateResponse) -> None:
        self._message = message

    @cached_property
    def binary(self) -> bytes:
        return self._message.SerializeToString()

    @cached_property
    def end_of_json(self) -> bytes:
        members = json_format.MessageToJson(self._message, indent=None)[1:-1]
        return f"{', ' if members else ''}{members}}}".encode()


@dataclass(frozen=True, slots=True)
class Frame:
    """A SpectateResponse, ready for any transport."""

    server_time_ms: int
    news: News

    def SerializeToString(self) -> bytes:
        stamp = SpectateResponse(server_time_ms=self.server_time_ms)
        return stamp.SerializeToString() + self.news.binary

    def as_json(self) -> bytes:
        return b'{"serverTimeMs": "%d"%s' % (self.server_time_ms, self.news.end_of_json)


class Place(NamedTuple):
    """How many whole matches, updates with finished turns, and updates of any kind have come."""

    wholes: int = 0
    turns: int = 0
    updates: int = 0


_HEARTBEAT = News(SpectateResponse())


class Picture:
    def __init__(self) -> None:
        self.place = Place()
        self._match = Match()
        self._last_turns = MatchState()  # only what the last update with finished turns added
        self._news: dict[int | None, News] = {}  # by how many of those the reader lacks

    @property
    def has_ended(self) -> bool:
        return self._match.state.HasField("ending")

    def replace(self, match: Match) -> None:
        self._match = copy_of(match)
        self.place, self._news = Place(self.place.wholes + 1), {}

    def update(self, state: MatchState) -> None:
        self._match = updated(self._match, state)
        _, added = split(state)
        wholes, turns, updates = self.place
        if added.ByteSize():
            self._last_turns, turns = added, turns + 1
        self.place, self._news = Place(wholes, turns, updates + 1), {}

    def news_since(self, place: Place) -> News:
        if place == self.place:
            return _HEARTBEAT
        behind = self.place.turns - place.turns
        lacks = behind if place.wholes == self.place.wholes and behind <= 1 else None
        if lacks not in self._news:
            self._news[lacks] = News(self._message(lacks))
        return self._news[lacks]

    def _message(self, lacks: int | None) -> SpectateResponse:
        if lacks is None:
            return SpectateResponse(match=self._match)
        state, _ = split(self._match.state)
        if lacks:
            state.MergeFrom(self._last_turns)
        return SpectateResponse(match_state=state)
