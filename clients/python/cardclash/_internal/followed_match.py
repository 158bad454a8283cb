"""A match as the stream has told it so far."""

import os
import time

from cardclash._internal.games import GAMES, Evidence
from cardclash._internal.news import News
from cardclash._internal.stream import LostUpdateError, Stream
from cardclash.enums import Mode
from cardclash_engine.randomness import MAX_ENTROPY_BYTES
from cardclash_proto.v1 import match_pb2
from cardclash_proto.v1.play_pb2 import AttachRequest
from cardclash_proto.v1.wallet_pb2 import Settlement


class FollowedMatch:
    def __init__(self, info: match_pb2.Match, poll_s: float) -> None:
        self.info = info
        self.id = info.id
        self.mode = Mode(info.format.mode)
        self.game = GAMES[self.mode.game]
        self.state = info.state
        self.ended = False
        self.updated_at_s = 0.0  # by time.monotonic()
        self.reveal_times_s: list[float] = []
        self.settlement: Settlement | None = None
        self.seen = Evidence(info.seat, info.fingerprint)
        self.news = News(poll_s)
        self.update(info.state)

    @property
    def awaits_ready(self) -> bool:
        return self.state.turn == 0 and not self.state.seats[self.info.seat].acted

    async def send_ready(self, stream: Stream) -> None:
        self.seen.entropy = self.seen.entropy or os.urandom(MAX_ENTROPY_BYTES)
        request = AttachRequest()
        request.ready.match_id, request.ready.entropy = self.id, self.seen.entropy
        await stream.command("Ready", request)

    def replace(self, info: match_pb2.Match) -> None:
        if info.fingerprint != self.seen.fingerprint and not info.state.ending.play_missing:
            self.seen.contradictions.add("the fingerprint changed during the match")
        self.update(info.state)

    def update(self, state: match_pb2.MatchState) -> None:
        if state.ending.play_missing and not self.ended:
            self._end_without_play(state)
        number = state.turn
        if self.ended or number < self.state.turn:
            return
        self.seen.add(state)
        finished = self.game.turns_finished(self.seen)
        if finished < number - 1:
            raise LostUpdateError
        if news := finished - len(self.reveal_times_s):
            self.reveal_times_s += [time.monotonic()] * news
        self.state, self.updated_at_s = state, time.monotonic()
        self.ended = state.phase == match_pb2.PHASE_ENDED
        self.news.announce()

    def _end_without_play(self, ended: match_pb2.MatchState) -> None:
        """What has been seen of the play stays."""
        state = match_pb2.MatchState()
        state.CopyFrom(self.state)
        state.phase = ended.phase
        state.ending.CopyFrom(ended.ending)
        state.proof.CopyFrom(ended.proof)
        self.state, self.ended = state, True
        self.news.announce()

    def settle(self, settlement: Settlement) -> None:
        self.settlement = self.settlement or settlement
        self.news.announce()
