"""A match as one seat plays it."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace
from weakref import WeakValueDictionary

from cardclash import fairness
from cardclash._internal.followed_match import FollowedMatch
from cardclash._internal.games import GamesMatch, GamesTurn
from cardclash._internal.tracker import Tracker
from cardclash.enums import EndReason, Game, Outcome, Phase
from cardclash.errors import CardClashError, NotFoundError, RefusedError
from cardclash.history import History
from cardclash.seals import SealState
from cardclash.wallet import Wallet
from cardclash_proto.v1 import match_pb2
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
    fairness: fairness.Fairness | None  # None if it was not checked, or could not be


class FairnessError(CardClashError):
    """The server's proof contradicts what it showed during the match, or sealed before it."""

    def __init__(self, problems: Sequence[str], result: Result) -> None:
        super().__init__("UNFAIR", "; ".join(problems))
        self.result = result


class Turn(GamesTurn):
    """One open turn. A move made through it is for this turn alone, however late it is made.

    Each move returns True once it is acknowledged, and False if the turn or the match was over.
    """

    __slots__ = ("match", "number", "state")
    match: "Match"

    def __init__(self, match: "Match", state: match_pb2.MatchState) -> None:
        self.match = match
        self.state = state  # as the turn opened
        self.number = state.turn

    async def revealed(self) -> bool:
        """Wait until this turn has been played. False if the match ended first."""
        return await self.match.wait_for(lambda: len(self.match.reveal_times_s) >= self.number)


class Match(GamesMatch):
    """Its attributes follow the stream."""

    def __init__(self, tracker: Tracker, followed: FollowedMatch) -> None:
        self.info = info = followed.info
        self.id = info.id
        self.seat = info.seat
        self.mode = followed.mode
        self.fee = info.format.fee
        # When each finished turn reached this client, by time.monotonic().
        self.reveal_times_s = followed.reveal_times_s
        self._caller = tracker.caller
        self._stream = tracker.stream
        self._seals = tracker.seals
        self._followed = followed
        self._seen = followed.seen
        self._pause_ms = info.clocks.reveal_pause_ms

    @property
    def state(self) -> match_pb2.MatchState:
        """The last that came."""
        return self._followed.state

    @property
    def ended(self) -> bool:
        return self._followed.ended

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
        """Each side's standing, as its game counts it. Empty before the deal."""
        return tuple(self._followed.game.totals(self.state))

    async def turns(self) -> AsyncIterator[Turn]:
        """Each turn in which this seat has a move to make, as it opens."""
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
        await self._followed.news.until(lambda: self.ended or condition(), self._ask_for_ending)
        return not self.ended or bool(condition())

    async def ready(self) -> None:
        """Send fresh entropy. The client does this by itself, unless `auto_ready` is off."""
        await self._followed.send_ready(self._stream)

    async def leave(self) -> None:
        """Concede. Leaving a match that has ended does nothing."""
        request = AttachRequest()
        request.leave.match_id = self.id
        try:
            await self._stream.command("Leave", request)
        except RefusedError as error:
            if error.reason != "MATCH_OVER":
                raise

    async def result(self, *, verify: bool = True) -> Result:
        """Wait for the ending and check it. Raises FairnessError if the proof does not hold.

        The check waits up to `Seals.wait_s` for the receipt, which takes about a second.
        """
        await self.wait_for(lambda: False)
        if verify and self.state.ending.play_missing:
            log.warning("match %s cannot be checked: the server cannot show its play", self.id)
            verify = False
        checked = await self._check() if verify else None
        own, reason = self.state.ending.seats[self.seat], EndReason(self.state.ending.reason)
        result = Result(Outcome(own.outcome), reason, own.forfeited, own.coins, own.xp, checked)
        if checked and checked.problems:
            raise FairnessError(checked.problems, result)
        if checked and checked.dealt and not checked.entropy_in_key:
            log.warning("match %s was dealt without this client's entropy", self.id)
        return result

    async def settlement(self) -> Settlement:
        """Wait until the pot is paid out or refunded."""
        if not self.fee:
            raise NotFoundError("NOT_SETTLED", "a match without a fee has no pot")
        followed = self._followed
        await followed.news.until(lambda: followed.settlement, self._ask_for_settlement)
        assert followed.settlement
        return followed.settlement

    async def _check(self) -> fairness.Fairness:
        events = None
        if self._followed.game.needs_log and self._seen.dealt:
            events = (await History(self._caller).match_log(self.id)).events
        proof = self.state.proof
        checked = fairness.check(self._seen, proof, events, game=self.game)
        seal = await self._seals.at_ending(self.id, proof.log_head, self._followed.updated_at_s)
        broken = (seal.message,) if seal.state is SealState.BROKEN else ()
        return replace(checked, problems=checked.problems + broken, seal=seal)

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
            self._followed.replace(ended)
            # Whatever lost the ending may have lost the settlement too.
            self._followed.news.doubt()

    async def _ask_for_settlement(self) -> None:
        try:
            self._followed.settle(await Wallet(self._caller).settlement(self.id))
        except NotFoundError as error:
            if error.reason != "NOT_SETTLED":
                raise


_HANDED_OUT: WeakValueDictionary[FollowedMatch, Match] = WeakValueDictionary()


def match_for(tracker: Tracker, followed: FollowedMatch) -> Match:
    """The same object each time, so that `client.match is await ticket.match()`."""
    return _HANDED_OUT.get(followed) or _HANDED_OUT.setdefault(followed, Match(tracker, followed))
