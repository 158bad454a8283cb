"""A finished match, as anyone with a link may see it. The gateway keeps the links."""

from cardclash_match.logs.replays import Replays
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.bus.v1.replays_pb2 import GetPublicReplay
from cardclash_proto.v1.history_pb2 import GetLeaderboardRequest
from cardclash_proto.v1.match_pb2 import Match
from cardclash_proto.v1.replays_pb2 import GetSharedReplayResponse
from cardclash_runtime.bus.calls import Calls


class SharedReplays:
    def __init__(self, replays: Replays) -> None:
        self._replays = replays

    def answer_on(self, calls: Calls) -> None:
        calls.answer(GetPublicReplay, self.get, carrier=GetLeaderboardRequest)

    async def get(self, request: GetPublicReplay, caller: Caller) -> GetSharedReplayResponse:
        seat = await self._replays.own_seat(request.match_id, caller.player_id)
        watched = await self._replays.final_view(request.match_id, None)
        return GetSharedReplayResponse(match=for_strangers(watched, seat))


def for_strangers(watched: Match, seat: int) -> Match:
    """Of a spectator's view, only what is named here, so that a new field is private at first."""
    shown = Match(kind=watched.kind, seat=seat, started_at_ms=watched.started_at_ms)
    shown.format.game, shown.format.mode = watched.format.game, watched.format.mode
    for player in watched.players:
        shown.players.add(id=player.id, name=player.name, bot=player.bot)
    state, ending = shown.state, watched.state.ending
    state.phase, state.turn = watched.state.phase, watched.state.turn
    if view := watched.state.WhichOneof("view"):
        getattr(state, view).CopyFrom(getattr(watched.state, view))
    state.ending.reason, state.ending.ended_at_ms = ending.reason, ending.ended_at_ms
    state.ending.play_missing = ending.play_missing
    for one in ending.seats:
        state.ending.seats.add(outcome=one.outcome, forfeited=one.forfeited)
    return shown
