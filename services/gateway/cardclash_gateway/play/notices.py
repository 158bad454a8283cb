"""Passes on what the matchmaker and the wallet tell players.

An outage holds notices up, and an outbox sends them again. One that says "you are waiting" may
then follow the very match that ended the wait, and nothing later would take it back. So the
matchmaker is asked what still holds, and the player is told that instead.
"""

import asyncio
from collections.abc import Callable, Iterator, Mapping

from cardclash_gateway.play.players import Player
from cardclash_proto.bus.v1.calls_pb2 import Caller, GetActivity
from cardclash_proto.bus.v1.events_pb2 import Notice, Notices
from cardclash_proto.v1 import lobby_pb2, queue_pb2
from cardclash_proto.v1.play_pb2 import CHANGE_FRIENDS, Snapshot, Update
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.errors import ApiError
from cardclash_runtime.ids import now_ms

# Less than an outbox waits before it sends again. A clock that is off costs only calls.
LATE_MS = 1000
_CHECKS_AT_ONCE = 20
_WAITING_TICKET = queue_pb2.TICKET_STATE_QUEUED, queue_pb2.TICKET_STATE_MATCHED
_WAITING_LOBBY = lobby_pb2.LOBBY_STATE_OPEN, lobby_pb2.LOBBY_STATE_STARTED


class Messenger:
    def __init__(
        self, bus: Bus, players: Mapping[str, Player], start_afresh: Callable[[str], None]
    ) -> None:
        self._bus = bus
        self._players = players
        self._start_afresh = start_afresh
        self._to_check: set[str] = set()

    def take(self, notices: Notices) -> None:
        for notice in notices.notices:
            if (player := self._players.get(notice.player_id)) is None:
                continue
            is_late = notice.HasField("at_ms") and abs(now_ms() - notice.at_ms) > LATE_MS
            if is_late and _says_waiting(notice):
                self._to_check.add(player.id)
                continue
            player.tell(notice.update)
            if is_late and notice.update.HasField("friend"):
                player.tell(Update(changed=CHANGE_FRIENDS))

    async def check_late(self) -> None:
        while self._to_check:
            some = [self._to_check.pop() for _ in range(min(len(self._to_check), _CHECKS_AT_ONCE))]
            await asyncio.gather(*(self._check(id) for id in some if id in self._players))

    async def _check(self, player_id: str) -> None:
        caller = Caller(player_id=player_id, connected=True)
        try:
            snapshot = await self._bus.call("matchmaker", GetActivity(), Snapshot, caller)
        except ApiError:
            self._start_afresh(player_id)
            return
        if player := self._players.get(player_id):
            for update in _waits_in(snapshot):
                player.tell(update)


def _says_waiting(notice: Notice) -> bool:
    update = notice.update
    is_seated = any(member.id == notice.player_id for member in update.lobby.members)
    return (
        update.ticket.state in _WAITING_TICKET
        or (update.lobby.state in _WAITING_LOBBY and is_seated)
        or (
            update.invitation.state == lobby_pb2.INVITATION_STATE_PENDING
            and update.invitation.player_id == notice.player_id
        )
    )


def _waits_in(snapshot: Snapshot) -> Iterator[Update]:
    if snapshot.HasField("ticket"):
        yield Update(ticket=snapshot.ticket)
    if snapshot.HasField("lobby"):
        yield Update(lobby=snapshot.lobby)
    for invitation in reversed(snapshot.invitations):
        yield Update(invitation=invitation)
