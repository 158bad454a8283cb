"""One match in its worker's memory: the table, what is not yet saved, and who is watching."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

from cardclash_engine.game import Refusal
from cardclash_engine.table import endings
from cardclash_engine.table.commands import Command, Move, Tick
from cardclash_engine.table.decide import Decision, check_move, decide
from cardclash_engine.table.events import EndReason, Event
from cardclash_engine.table.state import Table, evolve
from cardclash_link.skew import move_deadlines, noticeable_ms
from cardclash_link.subscribers import Subscribers
from cardclash_log import chain, codec, views
from cardclash_log.games import BY_NAME
from cardclash_log.views import Logged
from cardclash_match.logs.model import LogRow
from cardclash_proto.log.v1.log_pb2 import Append
from cardclash_proto.v1 import match_pb2
from cardclash_runtime.ids import steady_ms

# The log keeps times in 32 bits. Only a match recovered after seven weeks could pass that.
_MAX_AT_MS = 2**32 - 1


class Highlight(NamedTuple):
    turn: int
    order: int
    move: Any


class LiveMatch:
    def __init__(self, logged: Logged, length: int, origin_s: float, names: Sequence[str]) -> None:
        """`length` events are already saved. `origin_s` is the start, by the monotonic clock."""
        start = logged.table.start
        self.id = start.match_id
        self.logged = logged
        self.origin_s = origin_s
        self.game = BY_NAME[start.game]
        self.seat_of = {who.player_id: n for n, who in enumerate(start.occupants) if not who.bot}
        self.subscribers = Subscribers(self.seat_of)
        self.wakes_at_s = math.inf
        self.held_since_ms: dict[int, int] = {}  # by turn
        self._deadlines_move_ms = noticeable_ms(steady_ms(origin_s) - start.started_at_ms)
        self.play_missing = False  # after a bug, its players are shown only how it ended
        self._names = names
        self._length = length
        self._unsaved: list[bytes] = []
        self._highlights: dict[int, Highlight] = {}

    @property
    def table(self) -> Table:
        return self.logged.table

    @property
    def without_play(self) -> Logged:
        """It can be summed up without the game's rules."""
        return self.logged._replace(table=self.table._replace(state=None))

    def at_ms(self, now_s: float) -> int:
        return min(max(self.logged.at_ms, int((now_s - self.origin_s) * 1000)), _MAX_AT_MS)

    def apply(self, command: Command, now_s: float) -> Decision:
        at_ms = self.at_ms(now_s)
        decision = decide(self.logged.table, command, at_ms)
        if decision.events:
            self._append(decision.events, decision.table, at_ms)
        return decision

    def void(self, at_ms: int) -> None:
        """After a bug. It runs none of the game's code, which may fail again."""
        ending = endings.void(self.table, EndReason.SERVER_RESTARTED)
        self._append([ending], evolve(self.table, ending, at_ms), at_ms)

    def _append(self, events: Sequence[Event], table: Table, at_ms: int) -> None:
        # All are encoded first, so that a failure leaves the match as it was.
        encoded = [codec.encode(self.game, event, at_ms) for event in events]
        self._unsaved += encoded
        self.logged = Logged(table, reduce(chain.link, encoded, self.logged.head), at_ms)

    def highlight(self, command: Move, order: int) -> Refusal | None:
        if refusal := check_move(self.table, command):
            return refusal
        last = self._highlights.get(command.seat)
        if not (last and last.turn == command.turn and 0 < order < last.order):
            self._highlights[command.seat] = Highlight(command.turn, order, command.move)
        return None

    def tick(self) -> Tick:
        moves = {seat: self._highlighted(seat) for seat in self._highlights}
        return Tick({seat: move for seat, move in moves.items() if move is not None})

    def _highlighted(self, seat: int) -> Any:
        last = self._highlights.get(seat)
        return last.move if last and last.turn == self.table.turn else None

    def take_unsaved(self) -> LogRow | None:
        if not self._unsaved:
            return None
        events = Append(events=self._unsaved).SerializeToString()
        row = LogRow(self.id, self._length, self.logged.head, events)
        self._length += len(self._unsaved)
        self._unsaved = []
        return row

    def write_match(self, seat: int, out: match_pb2.Match) -> None:
        if self.play_missing:
            summary = views.summary(self.without_play)
            views.write_ending_alone(summary, self.logged.head, seat, out)
        else:
            views.write_match(self.logged, seat, out, self._highlighted(seat))
            self._move_deadlines(out.state)
        self._name_players(out)

    def write_public_match(self, out: match_pb2.Match) -> None:
        if self.play_missing:
            views.write_public_ending_alone(views.summary(self.without_play), out)
        else:
            views.write_public_match(self.logged, out)
            self._move_deadlines(out.state)
        self._name_players(out)

    def write_public_state(self, turns_known: int, out: match_pb2.MatchState) -> None:
        views.write_public_state(self.logged, out, turns_known)
        self._move_deadlines(out)

    def _name_players(self, out: match_pb2.Match) -> None:
        for player, name in zip(out.players, self._names, strict=False):
            if not player.bot:
                player.name = name

    def write_state(self, seat: int, turns_known: int, out: match_pb2.MatchState) -> None:
        views.write_state(self.logged, seat, out, self._highlighted(seat), turns_known)
        self._move_deadlines(out)

    def _move_deadlines(self, state: match_pb2.MatchState) -> None:
        if self._deadlines_move_ms:
            move_deadlines(state, self._deadlines_move_ms)
