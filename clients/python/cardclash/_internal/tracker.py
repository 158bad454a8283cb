"""Keeps what the stream has said, and hands each update to whatever it concerns."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from cardclash._internal.caller import Caller
from cardclash._internal.followed_activity import FollowedActivity
from cardclash._internal.followed_match import FollowedMatch
from cardclash._internal.followed_tournament import FollowedTournament
from cardclash._internal.news import News
from cardclash._internal.seal_check import SealChecker
from cardclash._internal.stream import Stream
from cardclash.errors import CardClashError
from cardclash_proto.v1 import lobby_pb2, match_pb2, queue_pb2
from cardclash_proto.v1.play_pb2 import Snapshot, Update
from cardclash_proto.v1.tournaments_pb2 import Tournament

log = logging.getLogger("cardclash")

T = TypeVar("T")

# Late and repeated updates concern the last few activities.
_MATCHES_KEPT = 4
_STANDINGS_KEPT = 8
_INVITATIONS_KEPT = 100


class Tracker:
    def __init__(
        self, caller: Caller, seals: SealChecker, *, unary: bool, auto_ready: bool
    ) -> None:
        self.caller = caller
        self.seals = seals
        self.stream = Stream(caller, unary, self._receive, self.fail)
        self.listeners: list[Callable[[Update | CardClashError], None]] = []
        self._auto_ready = auto_ready
        self._readying: set[asyncio.Task[None]] = set()
        self._forget()

    def _forget(self) -> None:
        self.match: FollowedMatch | None = None  # the newest
        self.activity: FollowedActivity[Any] | None = None  # the one that awaits its match
        self.matches: dict[str, FollowedMatch] = {}
        self.standings: dict[str, queue_pb2.Ticket | lobby_pb2.Lobby] = {}
        self.invitations: dict[str, lobby_pb2.Invitation] = {}
        # For as long as the program holds their entries.
        self.tournaments: WeakValueDictionary[str, FollowedTournament] = WeakValueDictionary()
        self.invitation_news = News(self.caller.retry.poll_s)

    def fail(self, error: CardClashError) -> None:
        """No more updates will come, so nothing may go on waiting for them."""
        for match in self.matches.values():
            match.news.fail(error)
        if self.activity:
            self.activity.news.fail(error)
        for tournament in self.tournaments.values():
            tournament.news.fail(error)
        self.invitation_news.fail(error)
        for listener in self.listeners:
            listener(error)
        for task in self._readying:
            task.cancel()
        self._forget()

    async def stop(self, why: CardClashError) -> None:
        self.fail(why)
        await self.stream.close(why)

    def add_match(self, info: match_pb2.Match) -> FollowedMatch:
        if match := self.matches.get(info.id):
            match.replace(info)
            if not match.ended:
                self.match = match
            return match
        match = FollowedMatch(info, self.caller.retry.poll_s)
        _keep(self.matches, match.id, match, _MATCHES_KEPT)
        if not match.ended:
            self._begin(match)
        elif self.activity:
            # It may be an older match, sent again: only the server knows.
            self.activity.news.doubt()
        return match

    def _begin(self, match: FollowedMatch) -> None:
        self.match = match
        if tournament := self.tournaments.get(match.info.tournament_id):
            tournament.add_match(match)
        if self.activity and not match.info.tournament_id:
            self.end_wait(self.activity, match)
        if self._auto_ready and match.awaits_ready:
            task = asyncio.create_task(_ready(match, self.stream), name="cardclash-ready")
            self._readying.add(task)
            task.add_done_callback(self._readying.discard)

    def add_activity(self, activity: FollowedActivity[Any]) -> None:
        if overtaking := self.standings.get(activity.id):
            activity.update(overtaking)
        if self.activity:
            self.activity.news.doubt()
        self.activity = activity

    def end_wait(self, activity: FollowedActivity[Any], match: FollowedMatch) -> None:
        activity.start(match)
        if self.activity is activity:
            self.activity = None

    def add_standing(self, standing: queue_pb2.Ticket | lobby_pb2.Lobby) -> None:
        known = self.standings.get(standing.id)
        if known is None or standing.revision >= known.revision:
            _keep(self.standings, standing.id, standing, _STANDINGS_KEPT)
            if self.activity and self.activity.id == standing.id:
                self.activity.update(standing)

    def follow(self, info: Tournament) -> FollowedTournament:
        followed = self.tournaments.get(info.id)
        if followed is None:
            followed = self.tournaments[info.id] = FollowedTournament(
                info, self.caller.retry.poll_s
            )
            if self.match and not self.match.ended:
                followed.add_match(self.match)
        followed.update(info)
        return followed

    def _receive(self, update: Update) -> None:
        match update.WhichOneof("kind"):
            case "match_state":
                state = update.match_state
                if match := self.matches.get(state.match_id):
                    match.update(state)
            case "match":
                self.add_match(update.match)
            case "settlement":
                if match := self.matches.get(update.settlement.match_id):
                    match.settle(update.settlement)
            case "ticket":
                self.add_standing(update.ticket)
            case "lobby":
                self.add_standing(update.lobby)
            case "tournament":
                if tournament := self.tournaments.get(update.tournament.id):
                    tournament.update(update.tournament)
            case "invitation":
                self._add_invitation(update.invitation)
            case "snapshot":
                self._start_afresh(update.snapshot)
        for listener in self.listeners:
            listener(update)

    def _start_afresh(self, snapshot: Snapshot) -> None:
        if snapshot.HasField("ticket"):
            self.add_standing(snapshot.ticket)
        if snapshot.HasField("lobby"):
            self.add_standing(snapshot.lobby)
        self.match = self.add_match(snapshot.match) if snapshot.HasField("match") else None
        for match in self.matches.values():
            if match is not self.match:
                match.news.doubt()
        if self.activity and self.activity.id not in (snapshot.ticket.id, snapshot.lobby.id):
            self.activity.news.doubt()
        entered = {info.id: info for info in snapshot.tournaments}
        for tournament_id, tournament in self.tournaments.items():
            if info := entered.get(tournament_id):
                tournament.update(info)
            else:
                tournament.news.doubt()
        self.invitations.clear()
        for invitation in reversed(snapshot.invitations):
            self._add_invitation(invitation)

    def _add_invitation(self, invitation: lobby_pb2.Invitation) -> None:
        if invitation.state == lobby_pb2.INVITATION_STATE_PENDING:
            _keep(self.invitations, invitation.lobby.id, invitation, _INVITATIONS_KEPT)
            self.invitation_news.announce()
        else:
            self.invitations.pop(invitation.lobby.id, None)


async def _ready(match: FollowedMatch, stream: Stream) -> None:
    try:
        await match.send_ready(stream)
    except CardClashError as error:
        # The deal goes ahead without it, and the check at the end says so.
        log.info("Ready did not reach match %s: %s", match.id, error)


def _keep(newest: dict[str, T], key: str, value: T, most: int) -> None:
    newest[key] = value
    if len(newest) > most:
        del newest[next(iter(newest))]
