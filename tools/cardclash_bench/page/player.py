"""A person at a tab of the web client."""

import asyncio
import random
import secrets
import ssl
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cardclash import CardClashError, Mode
from cardclash.errors import unreachable
from cardclash_bench.load import Load, Transport
from cardclash_bench.page.calls import Calls
from cardclash_bench.page.habits import BALANCE, habits_of
from cardclash_bench.page.tab import Tab
from cardclash_bench.player import Player, Shared
from cardclash_bench.pool import Pool, Table
from cardclash_bench.tally import AcknowledgedMove
from cardclash_engine.game import Refusal
from cardclash_proto.v1.account_pb2 import GetServerConfigResponse
from cardclash_proto.v1.match_pb2 import PHASE_PLAYING, Match

# The share of the time to think that passes before the first of two taps.
_FIRST_TAP_AFTER = 0.7
_TAP_AGAIN_S = 0.3
_TRY_AGAIN = ("UNAVAILABLE", "RATE_LIMITED", Refusal.TURN_NOT_OPEN.value)


@dataclass(frozen=True)
class _Ticket:
    tab: Tab
    id: str

    async def cancel(self) -> None:
        self.tab.take_ticket((await self.tab.calls.call("CancelQueue", ticket_id=self.id)).ticket)


class PagePlayer(Player):
    def __init__(
        self,
        addresses: Sequence[str],
        tls: ssl.SSLContext | None,
        load: Load,
        mode: Mode,
        shared: Shared,
    ) -> None:
        super().__init__(mode, shared)
        habits = habits_of(load.old_page)
        calls = Calls(addresses, tls, habits, shared.tally.page_calls)
        self.tab = Tab(calls, habits, on_socket=load.transport is Transport.WEBSOCKET)
        self._where = addresses[0]
        self._patience_s = load.patience_s
        self._last_played = ""

    async def server_config(self) -> GetServerConfigResponse:
        config: GetServerConfigResponse = await self.tab.calls.call("GetServerConfig")
        return config

    async def close(self) -> None:
        await self.tab.close()

    async def _sign_in(self) -> str:
        player_id = await self.tab.sign_in()
        await self._until(lambda: self.tab.balance is not None)
        return player_id

    async def _balance(self) -> int:
        balance = self.tab.balance or 0
        if balance < self._shared.fee:
            self.tab.read([BALANCE])
        return balance

    async def _until(self, condition: Callable[[], object]) -> None:
        tab = self.tab

        def is_lost() -> bool:
            return not tab.is_connected and time.monotonic() - tab.connected_at_s > self._patience_s

        await tab.until(lambda: condition() or is_lost())
        if not condition():
            raise unreachable(self._where, f"no stream for {self._patience_s:g} s")

    def _unplayed(self) -> Match | None:
        match = self.tab.match
        return match if match and match.id != self._last_played else None

    async def _play_next(self, pool: Pool) -> bool:
        if not self._unplayed():
            if not await pool.admit(self._id):
                return False
            await self._queue(pool)
        if match := self._unplayed():
            await self._play(match, pool)
            self._last_played = match.id
        return True

    async def _queue(self, pool: Pool) -> None:
        tab = self.tab
        await self._until(lambda: tab.is_connected)
        try:
            if not (tab.ticket or self._unplayed()):
                await self._until_joined_or_seated()
            if tab.ticket:
                pool.hold(self._id, _Ticket(tab, tab.ticket.id))
        except CardClashError as error:
            pool.release(self._id)
            if error.reason == "INSUFFICIENT_FUNDS":
                await self.sign_up()
                await self.wait_for_grant()
            elif error.reason not in ("UNAVAILABLE", "NOT_CONNECTED", "ALREADY_ACTIVE"):
                raise
            await pool.pause(error.retry_after_s)  # the page says why, and the person tries again
            return
        await self._until(lambda: self._unplayed() or not tab.ticket)
        if not self._unplayed():
            pool.release(self._id)

    async def _until_joined_or_seated(self) -> None:
        """The page shows a match at once, even while it repeats the call whose answer was lost."""
        joining, seated = (
            self.tab.spawn(self._join()),
            self.tab.spawn(self.tab.until(self._unplayed)),
        )
        await asyncio.wait((joining, seated), return_when=asyncio.FIRST_COMPLETED)
        seated.cancel()
        if joining.done():
            joining.result()

    async def _join(self) -> None:
        played_before = self._last_played
        answer = await self.tab.calls.call(
            "JoinQueue",
            request_id=secrets.token_hex(16),
            format=self.mode.at_fee(self._shared.fee),
            deck_id=await self._game.page_deck_id(self.tab.calls.call),
        )
        if self._unplayed() or self._last_played != played_before:
            self.tab.note_ticket(answer.ticket)
        else:
            self.tab.take_ticket(answer.ticket)

    async def _play(self, match: Match, pool: Pool) -> None:
        tab, table, moves_made = self.tab, pool.seat(match), 0
        while tab.is_playing:
            await self._until(lambda: tab.state.turn or not tab.is_playing)
            moves_made += await self._take_turn(match, tab.state.turn, table)
        await self._until(lambda: tab.settlement)
        assert tab.settlement
        state = tab.state
        self._check_ending(match, state, tab.settlement)
        lost = self._game.page_lost_to_clock(tab.states, match.seat, moves_made)
        self._count(state, lost, pool, table)

    async def _take_turn(self, match: Match, turn: int, table: Table) -> bool:
        """Returns once the turn is over, with whether this player's move counted."""
        tab = self.tab

        def is_over() -> bool:
            return tab.state.turn != turn or not tab.is_playing

        async def can_tap() -> bool:
            while not is_over():
                await self._until(lambda: tab.state.phase == PHASE_PLAYING or is_over())
                if (wait_s := tab.state.opens_at_ms / 1000 - tab.server_time_s()) <= 0:
                    break
                await asyncio.sleep(wait_s + 0.001)
            return not is_over()

        if not await can_tap():
            return False
        move, taps = self._game.page_move(tab.state, match.seat)
        think_s = random.uniform(*self._shared.think_s)
        for tap in taps[:-1]:
            await asyncio.sleep(think_s * _FIRST_TAP_AFTER)
            think_s *= 1 - _FIRST_TAP_AFTER
            if await can_tap():
                tab.spawn(tab.calls.command(tap))
        await asyncio.sleep(think_s)
        table.note_sent(turn)
        counted = False
        while not counted and await can_tap():
            try:
                await tab.calls.command(taps[-1])
                counted = True
            except CardClashError as error:
                if error.reason not in _TRY_AGAIN:
                    break
                await asyncio.sleep(_TAP_AGAIN_S)
        if counted and self._shared.record:
            self._shared.record.moves.append(AcknowledgedMove(match.id, match.seat, turn, move))
        await self._until(is_over)
        if ended_at_s := tab.turn_ended_at_s.get(turn):
            self._note_latency(table, turn, ended_at_s)
        return counted
