"""The matches that this worker owns, and what their seats ask of them. It knows no game's rules."""

import heapq
import math
from collections.abc import Callable, Collection, Iterator

from cardclash_engine.game import MadeBy, Refusal
from cardclash_engine.table import commands
from cardclash_engine.table.clock import due_ms
from cardclash_engine.table.events import Moved, MoveRefusedLate, Revealed
from cardclash_match import metrics
from cardclash_match.hosting.holds import WasBehind, hold, owning_up
from cardclash_match.hosting.journal import Journal
from cardclash_match.hosting.live import LiveMatch
from cardclash_match.logs.bugs import report_bug
from cardclash_proto.bus.v1.link_pb2 import SeatRequest
from cardclash_proto.v1.play_pb2 import AttachRequest
from cardclash_runtime.errors import ApiError, UnavailableError

_OVER = ApiError(Refusal.MATCH_OVER.value, Refusal.MATCH_OVER.message)
_MOVED = UnavailableError("the match is not at this server; send the command again", 0.2)


class Host:
    def __init__(
        self,
        matches: dict[str, LiveMatch],
        journal: Journal,
        now_s: Callable[[], float],
        matches_move: bool = False,
    ) -> None:
        self.matches = matches
        self.now_s = now_s
        self._journal = journal
        # A gateway sends only its players' own matches here, so one that is gone has ended, unless
        # it can be on its way to or from another worker. Then the retry finds out which.
        self._not_here = _MOVED if matches_move else _OVER
        self._released: set[str] = set()
        self._alarms: list[tuple[float, str]] = []
        self._awaiting_echoes: set[str] = set()  # matches whose alarms have gone off

    def add(self, match: LiveMatch) -> None:
        self.matches[match.id] = match
        try:
            self._set_alarm(match)
        except Exception:  # noqa: BLE001
            self.void_for_bug(match, "setting its clock")

    def void_for_bug(self, match: LiveMatch, doing: str) -> None:
        """One match's bug ends that match alone. Call it while the exception is being handled."""
        report_bug(match.id, doing)
        if not match.table.ending:
            match.void(match.at_ms(self.now_s()))
            self._journal.changed(match, len(match.table.past_moves))
            self._journal.hurry()

    def release(self) -> set[str]:
        """Let go of every match. Returns those that have not ended."""
        self._released = {match.id for match in self.matches.values() if not match.table.ending}
        self.matches.clear()
        return self._released

    def apply(self, match: LiveMatch, command: commands.Command) -> Refusal | None:
        try:
            return self._apply(match, command)
        except Exception:  # noqa: BLE001
            self.void_for_bug(match, type(command).__name__)
            return Refusal.MATCH_OVER

    def _apply(self, match: LiveMatch, command: commands.Command) -> Refusal | None:
        now_s = self.now_s()
        before = match.logged.table
        table, events, refusal = match.apply(command, now_s)
        if not events:
            return refusal
        # Even an update with nothing new in it would tell the opponent of the late pick.
        secret = isinstance(events[0], MoveRefusedLate)
        self._journal.changed(match, None if secret else len(before.past_moves))
        for event in events:
            if isinstance(event, Revealed):
                self._journal.revealed(now_s)
            elif isinstance(event, Moved) and event.made_by not in (MadeBy.PLAYER, MadeBy.BOT):
                metrics.CLOCK_MOVES.inc()
        if table.ending:
            self._journal.hurry()
        self._set_alarm(match)
        return refusal

    def handle(self, gateway_id: str, request: SeatRequest) -> None:
        player_id, kind = request.player_id, request.WhichOneof("kind")
        match = self.matches.get(request.match_id)
        if match is None:
            if request.match_id in self._released:
                # Refusals would use up a client's attempts. The gateway hands a command back as
                # soon as the next worker asks for its player.
                return
        elif player_id not in match.seat_of:
            match = None
        if kind == "command":
            command = request.command
            if request.span_id:
                self._journal.trace(request)
            if match:
                match.subscribers.note_command(player_id, gateway_id)
            error = (
                self._command(match, match.seat_of[player_id], command) if match else self._not_here
            )
            answer = self._journal.mail_for(gateway_id).answers.add(id=command.id)
            if error:
                answer.error.CopyFrom(error.proto)
            elif match and command.HasField("highlight"):
                # Most players have one stream, which the answer tells for less than a view costs.
                gateways = match.subscribers.gateways[player_id]
                if request.has_several_streams or gateways != {gateway_id}:
                    self._journal.changed_for(match, player_id)
        elif kind == "subscribe" and match:
            self.apply(match, match.subscribers.add(player_id, gateway_id, request.is_attached))
            self._journal.introduce(match, player_id, gateway_id)
        elif kind == "subscribe":
            mail = self._journal.mail_for(gateway_id)
            mail.deliveries.add(player_id=player_id, unknown_match_id=request.match_id)
        elif match:
            self._unsubscribe(match, player_id, gateway_id, request.unsubscribe_cut_off)

    def _command(self, match: LiveMatch, seat: int, request: AttachRequest) -> ApiError | None:
        try:
            return self._carry_out(match, seat, request)
        except Exception:  # noqa: BLE001
            self.void_for_bug(match, "reading a command")
            return _OVER

    def _carry_out(self, match: LiveMatch, seat: int, request: AttachRequest) -> ApiError | None:
        kind = request.WhichOneof("command")
        if kind == "ready":
            refusal = self.apply(match, commands.Ready(seat, request.ready.entropy))
        elif kind == "leave":
            refusal = self.apply(match, commands.Leave(seat))
        elif (move := match.game.read_command(request)) is None:
            return ApiError("WRONG_GAME", f"{match.game.name} has no such command")
        elif kind == "highlight":
            refusal = match.highlight(commands.Move(seat, *move), request.highlight.order)
        else:
            for command in owning_up(match.table, match.at_ms(self.now_s())):
                self.apply(match, command)
            refusal = self.apply(match, commands.Move(seat, *move))
        if refusal is None:
            return None
        pause_ms = max(0, match.table.opens_at_ms - match.at_ms(self.now_s()))
        wait_s = pause_ms / 1000 if refusal is Refusal.TURN_NOT_OPEN else 0
        return ApiError(refusal.value, refusal.message, wait_s)

    def _unsubscribe(
        self, match: LiveMatch, player_id: str, gateway_id: str, cut_off: bool
    ) -> None:
        changes = match.subscribers.remove(player_id, gateway_id, cut_off)
        if changes and cut_off:
            metrics.CUT_OFF.inc()
        for change in changes:
            self.apply(match, change)

    def cut_off(self, gateway_id: str) -> None:
        for match in self.matches.values():
            for player_id in match.seat_of:
                self._unsubscribe(match, player_id, gateway_id, cut_off=True)

    def absentees(self) -> Iterator[tuple[LiveMatch, str]]:
        for match in self.matches.values():
            for player_id, gateways in match.subscribers.gateways.items():
                if not gateways:
                    yield match, player_id

    def _due_s(self, match: LiveMatch) -> float:
        due = due_ms(match.logged.table)
        # The extra half keeps a rounding error from making the Tick a millisecond early.
        return math.inf if due is None else match.origin_s + (due + 0.5) / 1000

    def _set_alarm(self, match: LiveMatch) -> None:
        # An alarm that has become too early is left to go off: most turns end before theirs does.
        if (due_s := self._due_s(match)) < match.wakes_at_s:
            match.wakes_at_s = due_s
            heapq.heappush(self._alarms, (due_s, match.id))

    def next_due(self, by_s: float) -> LiveMatch | None:
        """A match with something that fell due by then."""
        while self._alarms and self._alarms[0][0] <= by_s:
            alarm_s, match_id = self._alarms[0]
            match = self.matches.get(match_id)
            is_current = match is not None and match.wakes_at_s == alarm_s
            if match and is_current and self._due_s(match) <= by_s:
                return match
            heapq.heappop(self._alarms)
            if match and is_current:
                match.wakes_at_s = math.inf
                self._set_alarm(match)
        return None

    def tick(
        self,
        by_s: float,
        was_behind: WasBehind = lambda *_: False,
        heard_until_s: Callable[[Collection[str] | None], float] = lambda _: math.inf,
    ) -> None:
        """A match whose own gateways have not been heard up to its deadline waits for the next."""
        while self._awaiting_echoes:
            if match := self.matches.get(self._awaiting_echoes.pop()):
                match.wakes_at_s = math.inf
                self._set_alarm(match)
        while match := self.next_due(by_s):
            if heard_until_s(match.subscribers.ways_in()) < self._due_s(match):
                heapq.heappop(self._alarms)
                self._awaiting_echoes.add(match.id)
                continue
            metrics.TIMER_LAG.observe(self.now_s() - self._due_s(match))
            if holding := hold(match, was_behind, self.now_s()):
                metrics.HELD.inc()
            for command in holding or [match.tick()]:
                self.apply(match, command)
