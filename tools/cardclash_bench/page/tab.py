"""An open tab of the web client: all that it does by itself, and what it knows."""

import asyncio
import itertools
import secrets
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from typing import Any

from cardclash import CardClashError
from cardclash_bench.page.calls import Calls
from cardclash_bench.page.habits import BALANCE, EVERYTHING, Habits
from cardclash_log.games import RATED_MODES
from cardclash_proto.v1.match_pb2 import PHASE_READYING, Match, MatchState
from cardclash_proto.v1.play_pb2 import AttachRequest, ReadyRequest, Snapshot, Update, Updates
from cardclash_proto.v1.queue_pb2 import TICKET_STATE_MATCHED, TICKET_STATE_QUEUED, Ticket
from cardclash_proto.v1.wallet_pb2 import Settlement

_SILENCE_S = 8
_ENTROPY_BYTES = 32


class Tab:
    def __init__(self, calls: Calls, habits: Habits, on_socket: bool) -> None:
        self.calls = calls
        self.is_connected = False
        self.connected_at_s = time.monotonic()  # when it was last seen to be
        self.balance: int | None = None  # as last read
        self.ticket: Ticket | None = None
        self.match: Match | None = None
        # Of the match: its latest state, all that have come, and when each turn was seen to end.
        self.state = MatchState()
        self.states: list[MatchState] = []
        self.turn_ended_at_s: dict[int, float] = {}
        self.settlement: Settlement | None = None
        self._habits = habits
        self._on_socket = on_socket
        self._clock_ahead_s = 0.0
        self._staked_on = ""
        self._seen: set[str] = set()  # matches, by id
        self._revisions: dict[str, int] = {}  # by ticket
        self._reading: dict[str, asyncio.Task[None]] = {}
        self._catching_up: asyncio.TimerHandle | None = None
        self._news = asyncio.Event()
        self._tasks: set[asyncio.Task[None]] = set()
        self._bug: BaseException | None = None

    @property
    def is_playing(self) -> bool:
        return self.match is not None and not self.state.HasField("ending")

    def server_time_s(self) -> float:
        return time.monotonic() + self._clock_ahead_s

    async def sign_in(self) -> str:
        await self.close()
        self.balance, self._catching_up, self.connected_at_s = None, None, time.monotonic()
        for method in self._habits.before_signing_in:
            await self.calls.call(method)
        answer = await self.calls.call("SignInAsGuest", request_id=secrets.token_hex(16))
        self.calls.session = answer.session
        self.spawn(self._stay_connected())
        return str(answer.session.profile.player.id)

    async def close(self) -> None:
        if self._catching_up:
            self._catching_up.cancel()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self.is_connected = False
        self.calls.close()

    async def until(self, condition: Callable[[], object]) -> None:
        """The condition is looked at after each message, reading, and attempt to connect."""
        while not condition():
            if self._bug:
                raise self._bug
            self._news.clear()
            await self._news.wait()

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """The page ignores the failure of what it does in the background."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._task_done)
        return task

    def _task_done(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, CardClashError):
            self._bug = error
            self._news.set()

    # The stream.

    async def _stay_connected(self) -> None:
        failures = 0
        while True:
            asked_s = 0.0
            try:
                await self._read_stream()
            except CardClashError as error:
                asked_s = error.retry_after_s
            failures = 0 if self.is_connected else failures + 1
            self.is_connected = False
            self._news.set()
            is_busy = self.is_playing or self.ticket is not None
            await asyncio.sleep(self._habits.reconnect_s(failures, is_busy, asked_s))

    async def _read_stream(self) -> None:
        loop, began_s = asyncio.get_running_loop(), time.monotonic()
        watchdog: asyncio.TimerHandle

        def watch() -> None:
            nonlocal watchdog
            if (left_s := max(began_s, self.connected_at_s) + _SILENCE_S - time.monotonic()) > 0:
                watchdog = loop.call_later(left_s + 0.001, watch)
            else:
                silence.reschedule(0)

        watchdog = loop.call_later(_SILENCE_S, watch)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(None) as silence:
                    await self.calls.stream(self._take, self._on_socket)
        finally:
            watchdog.cancel()

    def _take(self, message: Updates) -> None:
        self.connected_at_s = time.monotonic()
        ahead_s = message.server_time_ms / 1000 - self.connected_at_s
        is_first = message.number == 1
        self._clock_ahead_s = ahead_s if is_first else max(self._clock_ahead_s, ahead_s)
        for update in message.updates:
            self._apply(update)
            self._news.set()
        if is_first:
            self.is_connected = True
            wait_s = 0.0
            if self._catching_up:
                self._catching_up.cancel()
                wait_s = self._habits.catch_up_s()
            self._catching_up = asyncio.get_running_loop().call_later(wait_s, self.read, EVERYTHING)

    def _apply(self, update: Update) -> None:
        match update.WhichOneof("kind"):
            case "match_state":
                if self.is_playing and update.match_state.match_id == self.state.match_id:
                    self._show(update.match_state, is_watched=True)
            case "match":
                self._take_match(update.match, is_fresh=True)
            case "settlement":
                self._take_settlement(update.settlement)
            case "ticket":
                self.take_ticket(update.ticket)
            case "snapshot":
                self._take_snapshot(update.snapshot)

    def note_ticket(self, ticket: Ticket) -> bool:
        """Whether it is news. A notice can come long after the match that ended the wait."""
        if is_news := ticket.revision > self._revisions.get(ticket.id, -1):
            self._revisions[ticket.id] = ticket.revision
        return is_news

    def take_ticket(self, ticket: Ticket) -> None:
        if not self.note_ticket(ticket):
            return
        waits = ticket.state in (TICKET_STATE_QUEUED, TICKET_STATE_MATCHED)
        is_overtaken = self.is_playing or ticket.match_id in self._seen
        self.ticket = ticket if waits and not is_overtaken else None
        self._news.set()

    def _take_snapshot(self, snapshot: Snapshot) -> None:
        if waited := self.ticket:  # it may be newer than the snapshot
            self._revisions.pop(waited.id, None)
        if snapshot.HasField("match"):
            self._take_match(snapshot.match)
        elif self.is_playing:
            self.spawn(self._recover_result(self.state.match_id))
        if snapshot.HasField("ticket"):
            self._revisions.pop(snapshot.ticket.id, None)
            self.take_ticket(snapshot.ticket)
        elif waited and not self.is_playing:
            self.spawn(self._recover_missed_match(waited))

    # The match.

    def _take_match(self, whole: Match, is_fresh: bool = False) -> None:
        has_ended = whole.state.HasField("ending")
        if whole.id not in self._seen:
            self._seen.add(whole.id)
            if self.ticket:
                self.note_ticket(self.ticket)
            self.match, self.ticket, self.settlement = whole, None, None
            self.state, self.states, self.turn_ended_at_s = MatchState(), [], {}
            is_counted = is_fresh and not has_ended and BALANCE not in self._reading
            self._staked_on = whole.id if is_counted else ""
            self.read(self._habits.on_news if is_counted else self._habits.on_start_missed)
        elif not self.is_playing or whole.id != self.state.match_id:
            return
        self._show(whole.state, is_watched=False)
        if whole.state.phase == PHASE_READYING:
            ready = ReadyRequest(match_id=whole.id, entropy=secrets.token_bytes(_ENTROPY_BYTES))
            self.spawn(self.calls.command(AttachRequest(ready=ready)))

    def _show(self, state: MatchState, is_watched: bool) -> None:
        has_ended = state.HasField("ending")
        if has_ended or state.turn != self.state.turn:
            self.turn_ended_at_s[self.state.turn] = time.monotonic()
        self.state = state
        self.states.append(state)
        self._news.set()
        if has_ended:
            self.read(self._habits.on_news if is_watched else self._habits.on_ending_missed)
            self.spawn(self._recover_settlement(state.match_id, is_watched))
            self.spawn(self._ask_for_rating())

    def _take_settlement(self, settlement: Settlement) -> None:
        if settlement.match_id == self.state.match_id:
            self.settlement = settlement
            self._news.set()
        is_expected = settlement.match_id == self._staked_on and BALANCE not in self._reading
        self.read(self._habits.on_news if is_expected else self._habits.on_settlement_unexpected)
        self._staked_on = ""

    async def _recover_result(self, match_id: str) -> None:
        async def ask() -> None:
            self._take_match((await self.calls.call("GetMatch", match_id=match_id)).match)

        await self._poll(lambda: self.is_playing and self.state.match_id == match_id, ask)

    async def _recover_missed_match(self, waited: Ticket) -> None:
        try:
            for newest in (await self.calls.call("ListMatches", page_size=1)).matches:
                # A worker whose clock was ahead makes an old match look new.
                if newest.started_at_ms >= waited.queued_at_ms and newest.id not in self._seen:
                    ended = (await self.calls.call("GetMatch", match_id=newest.id)).match
                    if not self.is_playing:
                        self._take_match(ended)
        finally:
            if self.ticket is waited:
                self.ticket = None
            self._news.set()

    async def _recover_settlement(self, match_id: str, is_on_its_way: bool) -> None:
        async def ask() -> None:
            answer = await self.calls.call("GetSettlement", match_id=match_id)
            self._take_settlement(answer.settlement)

        await asyncio.sleep(self._habits.settlement_s(is_on_its_way))
        await self._poll(lambda: self.state.match_id == match_id and not self.settlement, ask)

    async def _ask_for_rating(self) -> None:
        """For as long as the result is shown. The bench plays only quick matches."""
        ended = self.match
        assert ended
        if ended.format.mode in RATED_MODES and not any(player.bot for player in ended.players):
            for wait_s in self._habits.rating_waits_s:
                await asyncio.sleep(wait_s)
                if self.match is not ended or self.ticket:
                    return
                if not (await self.calls.call("GetRatingChange", match_id=ended.id)).pending:
                    return

    async def _poll(
        self, is_needed: Callable[[], bool], ask: Callable[[], Coroutine[Any, Any, None]]
    ) -> None:
        for polls in itertools.count():
            if not is_needed():
                return
            try:
                await ask()
            except CardClashError:
                await asyncio.sleep(self._habits.poll_s(polls))

    # Coins, XP and settings.

    def read(self, names: Sequence[str]) -> None:
        if names:
            self.spawn(self._read_each(names))

    async def _read_each(self, names: Sequence[str]) -> None:
        for name in names:
            reading = self._reading[name] = self.spawn(self._read(name))
            if self._habits.go_on_after_s:
                await asyncio.wait([reading], timeout=self._habits.go_on_after_s)

    async def _read(self, name: str) -> None:
        for failures in itertools.count():
            with suppress(CardClashError):
                answer = await self.calls.call(name)
                break
            await asyncio.sleep(self._habits.read_again_s(failures))
            if self._reading.get(name) is not asyncio.current_task():
                return
        if self._reading.get(name) is asyncio.current_task():
            del self._reading[name]
        if name == BALANCE:
            self.balance = answer.balance
            self._news.set()
