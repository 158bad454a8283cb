"""A match as one seat plays it."""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass

from cardclash import fairness
from cardclash._internal.caller import Caller
from cardclash._internal.news import News
from cardclash._internal.stream import LostUpdateError, Stream
from cardclash.enums import EndReason, Game, Mode, Outcome, Phase
from cardclash.errors import CardClashError, NotFoundError, RefusedError
from cardclash.history import History
from cardclash.turn import Turn
from cardclash.wallet import Wallet
from cardclash_engine.randomness import MAX_ENTROPY_BYTES
from cardclash_proto.v1 import card_clash_pb2, clash_cardz_pb2, match_pb2
from cardclash_proto.v1.common_pb2 import Player
from cardclash_proto.v1.play_pb2 import AttachRequest
from cardclash_proto.v1.wallet_pb2 import Settlement

log = logging.getLogger("cardclash")


@dataclass(frozen=True)
class Result:
    """How a match ended for this seat."""

    outcome: Outcome
    reason: EndReason
    forfeited: bool
    coins: int  # from the pot: the winnings, the fee back, or 0
    xp: int
    fairness: fairness.Fairness | None  # None if it was not checked


class FairnessError(CardClashError):
    """The server's proof contradicts what it showed during the match."""

    def __init__(self, problems: Sequence[str], result: Result) -> None:
        super().__init__("UNFAIR", "; ".join(problems))
        self.result = result


class Match:
    """Its attributes follow the stream. `state` is the last MatchState that came."""

    def __init__(self, info: match_pb2.Match, caller: Caller, stream: Stream) -> None:
        self.info = info
        self.id = info.id
        self.seat = info.seat
        self.mode = Mode(info.format.mode)
        self.fee = info.format.fee
        self.state = info.state
        self.ended = False
        # When each finished clash or turn reached this client, by time.monotonic().
        self.reveal_times_s: list[float] = []
        self._caller = caller
        self._stream = stream
        self._news = News(caller.retry.poll_s)
        self._seen = fairness.Evidence(info.seat, info.fingerprint)
        self._pause_ms = info.clocks.reveal_pause_ms
        self._settlement: Settlement | None = None
        self._last_highlight = 0
        self._update(info.state)

    @property
    def game(self) -> Game:
        return self.mode.game

    @property
    def phase(self) -> Phase:
        return Phase(self.state.phase)

    @property
    def players(self) -> Sequence[Player]:
        return self.info.players

    @property
    def totals(self) -> tuple[int, ...]:
        """Each side's points or hp. Empty before the deal."""
        return tuple(self.state.card_clash.score or self.state.clash_cardz.hp)

    @property
    def clashes(self) -> Sequence[card_clash_pb2.Clash]:
        """Card Clash: every finished clash."""
        return self._seen.clashes

    @property
    def flips(self) -> Sequence[clash_cardz_pb2.Turn]:
        """Clash Cardz: the account of every finished turn."""
        return self._seen.turns

    @property
    def cards(self) -> Mapping[str, clash_cardz_pb2.CardDefinition]:
        """Clash Cardz: the seat's own cards and all that have been face up, by id."""
        return self._seen.cards

    async def turns(self) -> AsyncIterator[Turn]:
        """Each clash or turn in which this seat has a move to make, as it opens."""
        offered = 0

        def is_due() -> bool:
            state = self.state
            if state.turn <= offered or state.phase != match_pb2.PHASE_PLAYING:
                return False
            seat = state.seats[self.seat]
            return not (seat.acted or seat.left)

        while await self.wait_for(is_due) and not self.ended:
            number = self.state.turn
            await self._wait_out_pause(number)
            if is_due() and self.state.turn == number:
                offered = number
                yield Turn(self, self.state)

    async def wait_for(self, condition: Callable[[], object]) -> bool:
        """Wait until `condition()` holds or the match ends. Returns whether it holds."""
        await self._news.until(lambda: self.ended or condition(), self._ask_for_ending)
        return not self.ended or bool(condition())

    async def ready(self) -> None:
        """Send fresh entropy. The client does this by itself, unless `auto_ready` is off."""
        self._seen.entropy = self._seen.entropy or os.urandom(MAX_ENTROPY_BYTES)
        request = AttachRequest()
        request.ready.match_id, request.ready.entropy = self.id, self._seen.entropy
        await self._stream.command(request)

    async def highlight(self, clash: int, slot: int) -> None:
        # The time, so that the order also holds across this player's clients.
        self._last_highlight = max(self._last_highlight + 1, int(self._stream.server_time_ms()))
        request = AttachRequest()
        marked = request.highlight
        marked.match_id, marked.clash, marked.slot = self.id, clash, slot
        marked.order = self._last_highlight
        await self._stream.command(request)

    async def lock_in(self, clash: int, slot: int, *, boost: bool = False) -> None:
        request = AttachRequest()
        pick = request.lock_in
        pick.match_id, pick.clash, pick.slot, pick.boost = self.id, clash, slot, boost
        await self._stream.command(request)
        self._seen.slots_locked[clash] = slot

    async def flip(self, turn: int) -> None:
        request = AttachRequest()
        request.flip.match_id, request.flip.turn = self.id, turn
        await self._stream.command(request)

    async def leave(self) -> None:
        """Concede. Leaving a match that has ended does nothing."""
        request = AttachRequest()
        request.leave.match_id = self.id
        try:
            await self._stream.command(request)
        except RefusedError as error:
            if error.reason != "MATCH_OVER":
                raise

    async def result(self, *, verify: bool = True) -> Result:
        """Wait for the ending and check it. Raises FairnessError if the proof does not hold."""
        await self.wait_for(lambda: False)
        checked = await self._check() if verify else None
        own, reason = self.state.ending.seats[self.seat], EndReason(self.state.ending.reason)
        result = Result(Outcome(own.outcome), reason, own.forfeited, own.coins, own.xp, checked)
        if checked and checked.problems:
            raise FairnessError(checked.problems, result)
        if checked and not checked.ok:
            log.warning("match %s was dealt without this client's entropy", self.id)
        return result

    async def settlement(self) -> Settlement:
        """Wait until the pot is paid out or refunded."""
        if not self.fee:
            raise NotFoundError("NOT_SETTLED", "a match without a fee has no pot")
        await self._news.until(lambda: self._settlement, self._ask_for_settlement)
        assert self._settlement
        return self._settlement

    async def _check(self) -> fairness.Fairness:
        events = None
        if self.game is Game.CLASH_CARDZ and self._seen.dealt:
            events = (await History(self._caller).match_log(self.id)).events
        return fairness.check(self._seen, self.state.proof, events)

    async def _wait_out_pause(self, number: int) -> None:
        if self._pause_ms:
            # The deadline is by another host's clock than the stream's time, hence the cap.
            wait_ms = min(self.state.opens_at_ms - self._stream.server_time_ms(), self._pause_ms)
            try:
                async with asyncio.timeout(max(0, wait_ms) / 1000):
                    await self.wait_for(lambda: self.state.turn != number)
            except TimeoutError:
                return

    async def _ask_for_ending(self) -> None:
        try:
            ended = await History(self._caller).match(self.id)
        except RefusedError as error:
            if error.reason != "MATCH_LIVE":
                raise
        else:
            self._replace(ended)
            # Whatever lost the ending may have lost the settlement too.
            self._news.doubt()

    async def _ask_for_settlement(self) -> None:
        try:
            self._settle(await Wallet(self._caller).settlement(self.id))
        except NotFoundError as error:
            if error.reason != "NOT_SETTLED":
                raise

    def _replace(self, info: match_pb2.Match) -> None:
        if info.fingerprint != self._seen.fingerprint:
            self._seen.contradictions.add("the fingerprint changed during the match")
        self._update(info.state)

    def _update(self, state: match_pb2.MatchState) -> None:
        number = state.turn
        if self.ended or number < self.state.turn:
            return
        seen = self._seen
        seen.add(state)
        finished = len(seen.clashes) or len(seen.turns)
        if finished < number - 1:
            raise LostUpdateError
        if news := finished - len(self.reveal_times_s):
            self.reveal_times_s += [time.monotonic()] * news
        self.state = state
        self.ended = state.phase == match_pb2.PHASE_ENDED
        self._news.announce()

    def _settle(self, settlement: Settlement) -> None:
        self._settlement = self._settlement or settlement
        self._news.announce()
