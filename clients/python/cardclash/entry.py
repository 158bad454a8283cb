"""One player's way through a tournament."""

from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass

from cardclash._internal.draw_check import fetch_log, problem_with
from cardclash._internal.followed_tournament import FollowedTournament
from cardclash._internal.tracker import Tracker
from cardclash.enums import EntryState
from cardclash.errors import CardClashError, RefusedError
from cardclash.match import Match, Turn, match_for
from cardclash_proto.v1 import tournaments_pb2 as api
from cardclash_proto.v1.account_pb2 import GetProfileRequest
from cardclash_proto.v1.account_pb2_grpc import AccountServiceStub
from cardclash_proto.v1.tournaments_pb2_grpc import TournamentServiceStub as Stub

_THROUGH = frozenset({EntryState.NONE, EntryState.OUT, EntryState.WON, EntryState.REFUNDED})
# A tournament outlasts these, and the stream may bring its next match meanwhile.
_NO_NEWS = frozenset({"OVERLOADED", "RATE_LIMITED", "UNAVAILABLE"})


@dataclass(frozen=True)
class Placing:
    """How a tournament ended for this player."""

    called_off: bool  # and so the fee has come back
    place: int  # 1, 2, 3 for both losers of the semi-finals, 5, 9, ...; 0 if it has none
    prize: int


class UnfairDrawError(CardClashError):
    """A tournament's record breaks its rules, or contradicts what the server showed."""

    def __init__(self, problem: str, placing: Placing) -> None:
        super().__init__("UNFAIR", problem)
        self.placing = placing


class Entry:
    """Its attributes follow the stream."""

    def __init__(self, tracker: Tracker, followed: FollowedTournament) -> None:
        self.tournament_id = followed.info.id
        self._tracker = tracker
        self._followed = followed

    @property
    def info(self) -> api.Tournament:
        """The newest revision that this client has seen."""
        return self._followed.info

    @property
    def state(self) -> EntryState:
        return EntryState(self.info.entry.state)

    async def matches(self) -> AsyncIterator[Match]:
        """Each of the player's matches as it begins, until the player is out or has won."""
        unplayed = self._followed.unplayed
        while True:
            await self.wait_for(lambda: unplayed or self.state in _THROUGH)
            if not unplayed:
                return
            yield match_for(self._tracker, unplayed.popleft())

    async def play(self, move: Callable[[Turn], Awaitable[object]]) -> Placing:
        """Play every match, with `move` for each turn, and wait for the `result`."""
        async for match in self.matches():
            async for turn in match.turns():
                await move(turn)
            await match.result()
        return await self.result()

    async def result(self, *, verify: bool = True) -> Placing:
        """Wait until the whole tournament is over and paid, and check its draw and prizes.

        Raises UnfairDrawError if its record does not hold.
        """
        await self.wait_for(lambda: self.state is EntryState.NONE)
        if self.state is EntryState.NONE:
            raise RefusedError("CANCELLED", "this player has no entry in the tournament")
        called_off = self.info.state == api.TOURNAMENT_STATE_CALLED_OFF
        placing = Placing(called_off, self.info.entry.place, self.info.entry.prize)
        if verify and (problem := await self._problem()):
            raise UnfairDrawError(problem, placing)
        return placing

    async def wait_for(self, condition: Callable[[], object]) -> bool:
        """Wait until `condition()` holds or all is over and paid. Returns whether it holds."""

        def is_known() -> object:
            return condition() or (self.info.ended_at_ms and self.info.settled)

        await self._followed.news.until(is_known, self._ask)
        return bool(condition())

    async def withdraw(self, *, forfeit: bool = False) -> None:
        """Before the start the fee comes back. After it this needs `forfeit`, and nothing does."""
        request = api.WithdrawFromTournamentRequest(
            tournament_id=self.tournament_id, forfeit=forfeit
        )
        answer = await self._tracker.caller.call(Stub, lambda s: s.WithdrawFromTournament, request)
        self._followed.update(answer.tournament)

    async def _problem(self) -> str | None:
        caller = self._tracker.caller
        log = await fetch_log(caller, self.tournament_id)
        player_id = caller.session.profile.player.id if caller.session else ""
        if not player_id:  # the token was issued elsewhere
            profile = await caller.call(
                AccountServiceStub, lambda s: s.GetProfile, GetProfileRequest()
            )
            player_id = profile.profile.player.id
        return problem_with(log, self._followed, player_id)

    async def _ask(self) -> None:
        request = api.GetTournamentRequest(
            tournament_id=self.tournament_id, known_revision=self.info.revision
        )
        try:
            answer = await self._tracker.caller.call(Stub, lambda s: s.GetTournament, request)
        except CardClashError as error:
            if error.reason not in _NO_NEWS:
                raise
        else:
            self._followed.update(answer.tournament)
