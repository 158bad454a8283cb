"""Finding, hosting and entering tournaments."""

import secrets
from collections.abc import AsyncIterator, Sequence

from cardclash._internal.caller import new_request_id
from cardclash._internal.draw_check import fetch_log
from cardclash._internal.followed_tournament import FollowedTournament
from cardclash._internal.tracker import Tracker
from cardclash.entry import Entry
from cardclash.enums import Mode
from cardclash.paging import PAGE_SIZE, paged
from cardclash_proto.v1 import tournaments_pb2 as api
from cardclash_proto.v1.tournaments_pb2_grpc import TournamentServiceStub as Stub

_ENTROPY_BYTES = 32


class Tournaments:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._call = tracker.caller.call

    def list(
        self, *, ended: bool = False, page_size: int = PAGE_SIZE
    ) -> AsyncIterator[api.Tournament]:
        """The operator's and the player's own: soonest first, or with `ended` latest first."""

        async def fetch(token: str) -> api.ListTournamentsResponse:
            request = api.ListTournamentsRequest(ended=ended, page_size=page_size, page_token=token)
            return await self._call(Stub, lambda s: s.ListTournaments, request)

        return paged(fetch, lambda page: page.tournaments)

    async def get(self, tournament_id: str) -> api.GetTournamentResponse:
        """The `tournament`, its `entrants` and the `ties` of its bracket."""
        request = api.GetTournamentRequest(tournament_id=tournament_id)
        return await self._call(Stub, lambda s: s.GetTournament, request)

    async def host(
        self,
        name: str,
        mode: Mode,
        *,
        fee: int,
        size: int,
        split: Sequence[int] = (),
        starts_at_ms: int = 0,
    ) -> api.Tournament:
        """An unlisted one, for whoever is given its id. The host must `enter` like anyone.

        It starts when it has `size` entrants, or at its time: by default in an hour.
        """
        terms = api.TournamentTerms(name=name, format=mode.at_fee(fee), size=size, split=split)
        request = api.HostTournamentRequest(
            request_id=new_request_id(), terms=terms, starts_at_ms=starts_at_ms
        )
        return (await self._call(Stub, lambda s: s.HostTournament, request)).tournament

    async def cancel(self, tournament_id: str) -> api.Tournament:
        """From the host, before the start. Every entry is refunded."""
        request = api.CancelTournamentRequest(tournament_id=tournament_id)
        return (await self._call(Stub, lambda s: s.CancelTournament, request)).tournament

    async def enter(self, tournament_id: str, *, deck_id: str = "") -> Entry:
        """Pay the fee, which cannot change, and add fresh entropy to the draw."""
        followed = await self._follow(tournament_id)
        request = api.EnterTournamentRequest(
            tournament_id=tournament_id,
            deck_id=deck_id,
            entropy=secrets.token_bytes(_ENTROPY_BYTES),
        )
        is_new = not followed.info.HasField("entry")
        followed.update((await self._call(Stub, lambda s: s.EnterTournament, request)).tournament)
        if is_new:
            followed.entropy = request.entropy
        return Entry(self._tracker, followed)

    async def entry(self, tournament_id: str) -> Entry:
        """An entry that was made before, as by another device or before a restart."""
        return Entry(self._tracker, await self._follow(tournament_id))

    async def log(self, tournament_id: str) -> api.TournamentLog:
        """The record of one that has ended."""
        return await fetch_log(self._tracker.caller, tournament_id)

    async def _follow(self, tournament_id: str) -> FollowedTournament:
        await self._tracker.stream.open()
        return self._tracker.follow((await self.get(tournament_id)).tournament)
