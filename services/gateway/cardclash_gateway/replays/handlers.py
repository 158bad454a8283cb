"""A player's calls to share a replay, and anyone's call to see one."""

import structlog

from cardclash_gateway import metrics
from cardclash_gateway.edge.clients import Client
from cardclash_gateway.edge.limits import Limits
from cardclash_gateway.edge.route import Route, Routes, Token
from cardclash_gateway.identity.directory import Directory
from cardclash_gateway.identity.model import token_invalid
from cardclash_gateway.identity.store import lock_unerased
from cardclash_gateway.replays import model, store
from cardclash_gateway.replays.model import Link
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.bus.v1.replays_pb2 import GetPublicReplay
from cardclash_proto.v1 import replays_pb2 as api
from cardclash_proto.v1.history_pb2 import GetLeaderboardRequest
from cardclash_runtime.bus import match_status
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError
from cardclash_runtime.paging import Page
from cardclash_runtime.periods import floor_ms

log = structlog.get_logger()


class ReplayLinks:
    def __init__(self, db: Database, bus: Bus, directory: Directory, limits: Limits) -> None:
        self._db = db
        self._bus = bus
        self._directory = directory
        self._limits = limits

    def routes(self) -> Routes:
        return {
            api.ShareReplayRequest: Route(self._share),
            api.UnshareReplayRequest: Route(self._unshare),
            api.ListReplayLinksRequest: Route(self._list),
            api.GetSharedReplayRequest: Route(self._open, Token.IGNORED),
        }

    async def _share(
        self, request: api.ShareReplayRequest, client: Client
    ) -> api.ShareReplayResponse:
        player_id, match_id = client.identity.player_id, request.match_id
        ending = (await match_status.ask(self._bus, [match_id])).ended.get(match_id)
        if not ending or all(player.id != player_id for player in ending.summary.players):
            raise ApiError("NO_SUCH_MATCH", "you have no seat in a finished match with that id")
        async with self._db.transaction() as sql:
            if not await lock_unerased(sql, player_id):
                raise token_invalid()
            if link := await store.link_to(sql, player_id, match_id):
                return api.ShareReplayResponse(link=_as_message(link))
            if refusal := model.limit_refusal(await store.made_today(sql, player_id)):
                raise refusal
            link = await store.add(sql, model.new_code(), player_id, match_id)
        metrics.REPLAY_LINKS.labels("shared").inc()
        log.info("replay shared", player_id=player_id, match_id=match_id)
        return api.ShareReplayResponse(link=_as_message(link))

    async def _unshare(
        self, request: api.UnshareReplayRequest, client: Client
    ) -> api.UnshareReplayResponse:
        player_id = client.identity.player_id
        if await store.end(self._db, player_id, request.match_id):
            metrics.REPLAY_LINKS.labels("ended").inc()
            log.info("replay link ended", player_id=player_id, match_id=request.match_id)
        return api.UnshareReplayResponse()

    async def _list(
        self, request: api.ListReplayLinksRequest, client: Client
    ) -> api.ListReplayLinksResponse:
        page, player_id = Page(request), client.identity.player_id
        found = await store.page_of(self._db, player_id, request.match_id or None, page)
        shown, token = page.cut(found, lambda link: (floor_ms(link.shared_at), link.match_id))
        return api.ListReplayLinksResponse(links=map(_as_message, shown), next_page_token=token)

    async def _open(
        self, request: api.GetSharedReplayRequest, client: Client
    ) -> api.GetSharedReplayResponse:
        self._limits.shared_replays.spend(client.address)
        link = await store.openable(self._db, request.code) if model.is_code(request.code) else None
        if link is None:
            raise model.no_such_link()
        replay = await self._bus.call(
            "match",
            GetPublicReplay(match_id=link.match_id),
            api.GetSharedReplayResponse,
            Caller(player_id=link.player_id, trace_id=client.as_caller().trace_id),
            carrier=GetLeaderboardRequest,
        )
        await self._directory.fill_names(replay)
        for player in replay.match.players:
            player.id = ""  # with it a stranger could send friend requests, and read ratings
        metrics.REPLAY_LINKS.labels("opened").inc()
        return replay


def _as_message(link: Link) -> api.ReplayLink:
    return api.ReplayLink(
        match_id=link.match_id, code=link.code, shared_at_ms=floor_ms(link.shared_at)
    )
