"""What a player is in the middle of."""

from cardclash_matchmaker.activities import store as activities
from cardclash_matchmaker.activities.model import Activity
from cardclash_matchmaker.admission.store import standings
from cardclash_matchmaker.brackets.entries import store as entry_store
from cardclash_matchmaker.lobbies import messages as lobby_messages
from cardclash_matchmaker.lobbies.model import Lobby
from cardclash_matchmaker.lobbies.store import inviting
from cardclash_matchmaker.players import store
from cardclash_matchmaker.queue import tickets
from cardclash_matchmaker.tournaments.departures import (
    after_log_out,
    after_self_exclusion,
    after_suspension,
)
from cardclash_matchmaker.tournaments.reading import entered_by
from cardclash_proto.bus.v1.calls_pb2 import (
    DEPARTURE_LOGGED_OUT,
    DEPARTURE_SELF_EXCLUDED,
    DEPARTURE_SUSPENDED,
    Caller,
    GetActivity,
    GetStanding,
    Standing,
)
from cardclash_proto.v1.lobby_pb2 import INVITATION_STATE_PENDING
from cardclash_proto.v1.play_pb2 import Snapshot
from cardclash_runtime.bus.outbox import Outbox

_AFTER_DEPARTURE = {
    DEPARTURE_LOGGED_OUT: after_log_out,
    DEPARTURE_SUSPENDED: after_suspension,
    DEPARTURE_SELF_EXCLUDED: after_self_exclusion,
}


class Snapshots:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._db = outbox.db

    async def activity(self, request: GetActivity, caller: Caller) -> Snapshot:
        """A new stream asks this, so it also shows that the player is there."""
        player_id = caller.player_id
        found = await store.whereabouts(self._db, player_id)
        snapshot = Snapshot(
            friend_request_ids=found.friend_request_ids, listed_player_ids=found.listed_player_ids
        )
        if isinstance(found.place, Lobby):
            snapshot.lobby.CopyFrom(lobby_messages.as_message(found.place, player_id))
        elif found.place:
            snapshot.ticket.CopyFrom(tickets.as_message(found.place))
        if found.has_entered:
            # An entry may be days old, and its name is the one that the table will show.
            await entry_store.rename(self._db, player_id, caller.name)
            snapshot.tournaments.extend(await entered_by(self._db, player_id))
        if found.is_waiting:
            await activities.mark_seen(self._db, {player_id: True})
        snapshot.invitations.extend(
            lobby_messages.invitation(lobby, player_id, INVITATION_STATE_PENDING)
            for lobby in await inviting(self._db, player_id)
        )
        return snapshot

    async def standing(self, request: GetStanding, caller: Caller) -> Standing:
        if after_departure := _AFTER_DEPARTURE.get(request.departure):
            async with self._outbox.transaction() as tx:
                await after_departure(tx, request.player_id)
        [standing] = (await standings(self._db, [request.player_id])).values()
        activity = standing.activity or Activity(request.player_id)
        return Standing(
            ticket_id=activity.ticket_id or "",
            lobby_id=activity.lobby_id or "",
            match_id=activity.match_id or "",
            cooldown_ends_at_ms=standing.cooldown_ends_at_ms,
        )
