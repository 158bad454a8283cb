"""What the same players do among friends: lobbies, invitations and rematches."""

from cardclash_proto.bus.v1.calls_pb2 import Befriend
from cardclash_proto.v1 import lobby_pb2 as api
from tests.schedule.players import FEE

_FRIENDS = 3


class Friends:
    def __init__(self, players, draw, seen):
        self._players = players
        self._draw = draw
        self._seen = seen
        self._circle = players.ids[:_FRIENDS]
        self._shared = []  # the lobbies whose codes have been passed round
        self._last_entry = {}

    async def _call(self, request, player_id):
        answer = await self._players.call("matchmaker", request, player_id)
        if answer is not None:
            self._seen[request.DESCRIPTOR.name.removesuffix("Request")] += 1
        return answer

    async def make_friends(self):
        for one in self._circle:
            for other in self._circle:
                if other != one:
                    await self._players.call("matchmaker", Befriend(player_id=other), one)

    async def _enter(self, kind, format, player_id, /, **fields):
        players = self._players
        request = kind(
            request_id=players.new_request_id(), deck_id=players.deck_for(format), **fields
        )
        if self._draw.random() < 0.15:
            request = self._last_entry.get(player_id, request)
        self._last_entry[player_id] = request
        answer = await self._call(request, player_id)
        return answer and answer.lobby

    async def gather(self, player_id):
        """Whatever gets a match among friends nearer."""
        if (snapshot := await self._players.look(player_id)) is None:
            return
        lobby = snapshot.lobby
        if lobby.id:
            await self._prepare(lobby, player_id)
        elif snapshot.invitations:
            await self._answer(self._draw.choice(snapshot.invitations), player_id)
        elif self._shared and self._draw.random() < 0.7:
            await self._join(self._draw.choice(self._shared[-2:]), player_id)
        else:
            format = self._players.any_mode().at_fee(self._draw.choice((0, FEE, FEE)))
            if lobby := await self._enter(api.CreateLobbyRequest, format, player_id, format=format):
                self._shared.append(lobby)
                await self._prepare(lobby, player_id)
                await self._call_guests(lobby, player_id)

    async def _call_guests(self, lobby, host_id):
        """Chance alone seldom fills a lobby before it expires."""
        for guest_id in self._draw.sample(self._players.ids, self._draw.choice((0, 3, 6))):
            if guest_id != host_id and (joined := await self._join(lobby, guest_id)):
                if joined.state != api.LOBBY_STATE_OPEN:
                    return
                await self._prepare(joined, host_id)

    async def _prepare(self, lobby, player_id):
        if len(lobby.members) > 2:
            teammate_id = self._draw.choice(lobby.members[1:]).id
            await self._call(
                api.SetTeamsRequest(lobby_id=lobby.id, teammate_id=teammate_id), player_id
            )
        elif player_id in self._circle:
            friend = self._draw.choice([one for one in self._circle if one != player_id])
            await self._call(api.InviteRequest(lobby_id=lobby.id, player_id=friend), player_id)

    async def _answer(self, invitation, player_id):
        if self._draw.random() < 0.2:
            await self._call(api.DeclineInvitationRequest(lobby_id=invitation.lobby.id), player_id)
        else:
            await self._join(invitation.lobby, player_id)

    async def _join(self, lobby, player_id):
        fields = {"code": lobby.code, "fee": lobby.format.fee}
        return await self._enter(api.JoinLobbyRequest, lobby.format, player_id, **fields)

    async def leave_lobby(self, player_id):
        if (snapshot := await self._players.look(player_id)) and snapshot.lobby.id:
            await self._call(api.CancelLobbyRequest(lobby_id=snapshot.lobby.id), player_id)

    async def rematch(self, player_id):
        """Of its last match, whether or not it has seen that end. The others often agree."""
        if (match := self._players.last_match.get(player_id)) is None:
            return
        others = [one.id for one in match.players if one.id not in ("", player_id)]
        fields = {"match_id": match.id, "fee": match.format.fee}
        for asker_id in (player_id, *others):
            lobby = await self._enter(api.RematchRequest, match.format, asker_id, **fields)
            if not lobby or self._draw.random() < 0.2:
                return
