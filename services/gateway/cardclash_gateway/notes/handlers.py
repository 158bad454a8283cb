"""Takes notes without holding up play, and hands them out once their match has ended.

They stay out of the match's log, which is closed by the time a pick for its last turn comes late.
"""

from collections.abc import Iterable
from contextlib import suppress

from cardclash_gateway import metrics
from cardclash_gateway.edge.clients import Client
from cardclash_gateway.notes import store
from cardclash_gateway.notes.model import CLOSINGS, Detail, Key, is_worth_a_note, turn_of_pick
from cardclash_proto.bus.v1.calls_pb2 import Caller, Locate, Location
from cardclash_proto.v1.admin_pb2 import MatchRecord
from cardclash_proto.v1.history_pb2 import GetMatchLogRequest, GetMatchLogResponse
from cardclash_proto.v1.play_pb2 import AttachRequest
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import UnavailableError
from cardclash_runtime.ids import is_id, now_ms

SAVE_S = 0.5
_MAX_UNSAVED = 10_000


class Notes:
    def __init__(self, db: Database, bus: Bus) -> None:
        self._db = db
        self._bus = bus
        self._unsaved: dict[Key, Detail] = {}

    def command_refused(
        self,
        player_id: str,
        request: AttachRequest,
        reason: str,
        at_ms: int,
        follows: Iterable[str],
    ) -> None:
        """`follows` are the matches that the player's streams here are, or lately were, told of."""
        kind = request.WhichOneof("command")
        if not kind or not (turn := turn_of_pick(request)):
            return
        pick = AttachRequest(**{kind: getattr(request, kind)})
        pick.DiscardUnknownFields()
        match_id = getattr(pick, kind).match_id
        if is_worth_a_note(turn, reason, match_id in follows) and is_id(match_id):
            detail = Detail(at_ms, pick.SerializeToString())
            self._take(Key(match_id, player_id, reason, turn), detail)

    def stream_closed(self, player_id: str, match_ids: Iterable[str], reason: str) -> None:
        if reason in CLOSINGS:
            at_ms = now_ms()
            for match_id in match_ids:
                self._take(Key(match_id, player_id, reason, at_ms // 1000), Detail(at_ms))

    async def suspended(self, player_id: str, at_ms: int) -> None:
        """Its stream may be at any gateway, or it may be away and now unable to come back."""
        with suppress(UnavailableError):
            where = await self._bus.call("match", Locate(), Location, Caller(player_id=player_id))
            if where.worker_id:
                key = Key(where.match_id, player_id, "SUSPENDED", at_ms // 1000)
                self._take(key, Detail(at_ms))

    def _take(self, key: Key, detail: Detail) -> None:
        if len(self._unsaved) < _MAX_UNSAVED:
            self._unsaved.setdefault(key, detail)
        else:
            metrics.NOTES_LOST.inc()

    async def save(self) -> None:
        if notes := dict(self._unsaved):
            await store.add(self._db, notes)
            for key in notes:
                self._unsaved.pop(key, None)

    async def attach(self, records: Iterable[MatchRecord]) -> None:
        """A refused pick would give a live match's cards away."""
        ended = [record for record in records if record.HasField("result")]
        notes = await store.of_matches(self._db, [record.match_id for record in ended])
        for record in ended:
            record.notes.extend(notes.get(record.match_id, ()))

    async def own_log(self, request: GetMatchLogRequest, client: Client) -> GetMatchLogResponse:
        caller = client.as_caller()
        answer = await self._bus.call("match", request, GetMatchLogResponse, caller)
        notes = (await store.of_matches(self._db, [request.match_id])).get(request.match_id, ())
        answer.notes.extend(note for note in notes if note.player_id == caller.player_id)
        return answer
