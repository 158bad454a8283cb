"""Starts the lobbies that are ready, and expires the old ones."""

from cardclash_matchmaker.activities import JUST_GONE, Entrant
from cardclash_matchmaker.admission import brakes
from cardclash_matchmaker.admission.gate import Gate
from cardclash_matchmaker.catalog import Catalog, seats_in
from cardclash_matchmaker.lifecycle import pairings
from cardclash_matchmaker.lobbies.lobby import LockedLobby
from cardclash_proto.v1.common_pb2 import MATCH_KIND_FRIENDS
from cardclash_proto.v1.lobby_pb2 import LOBBY_STATE_STARTED, Lobby
from cardclash_runtime.bus.outbox import Outbox


def _is_set(lobby: Lobby) -> bool:
    members = [member.id for member in lobby.members]
    has_teams = len(members) == 2 or lobby.teammate_id in members
    return len(members) == seats_in(lobby.format) and has_teams


class LobbyStarter:
    def __init__(
        self, outbox: Outbox, catalog: Catalog, pairer: pairings.Pairer, gate: Gate, xp_per_day: int
    ) -> None:
        self._outbox = outbox
        self._catalog = catalog
        self._pairer = pairer
        self._gate = gate
        self._xp_per_day = xp_per_day

    async def look_again(self) -> None:
        """For what no call sets off: a member who is back, a lifted pause, the expiry."""
        if not self._gate.in_lobbies:
            return
        for lobby_id, body, is_overdue in await self._outbox.db.fetch(
            f"""
            SELECT id, lobby, expires_at <= now() FROM matchmaker.lobbies
            WHERE is_open AND (expires_at <= now() OR id IN (
                SELECT lobby_id FROM matchmaker.activities WHERE match_id IS NULL
                GROUP BY lobby_id HAVING count(*) > 1 AND min(seen_at) > {JUST_GONE}
            ))"""
        ):
            if is_overdue or _is_set(Lobby.FromString(body)):
                await self._start_or_expire(lobby_id)

    async def _start_or_expire(self, lobby_id: str) -> None:
        async with self._outbox.transaction() as tx:
            locked = await LockedLobby.lock(tx, "id", lobby_id)
            if locked and locked.is_open and locked.is_overdue:
                await locked.close(expired=True)
            elif locked and locked.is_open:
                await self.start_if_ready(locked)

    async def start_if_ready(self, locked: LockedLobby) -> None:
        lobby, sql = locked.lobby, locked.tx.sql
        if not _is_set(lobby) or self._gate.is_paused(lobby.format.game, lobby.format.fee):
            return
        # A host often leaves the page to send the link. Its match waits for it, and not the clock.
        present = await sql.fetch(
            "SELECT player_id, name, deck FROM matchmaker.activities "
            f"WHERE player_id = ANY($1::uuid[]) AND seen_at > {JUST_GONE}",
            locked.member_ids,
        )
        if len(present) < len(lobby.members):
            return
        people = [Entrant.of(row) for row in present]
        if not all(self._catalog.can_play(person.deck) for person in people):
            await locked.close("INVALID_DECK")
            return
        seats = pairings.in_teams(people, {locked.host_id, lobby.teammate_id})
        earns_xp = bool(lobby.format.fee) and await brakes.friends_earn_xp(
            sql, [seat.player_id for seat in seats], self._xp_per_day
        )
        pairing = self._pairer.pairing(lobby.format, MATCH_KIND_FRIENDS, seats, earns_xp)
        await pairings.record(locked.tx, [pairing])
        lobby.state, lobby.match_id = LOBBY_STATE_STARTED, pairing.match_id
        await locked.save()
