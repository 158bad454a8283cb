"""Starts the lobbies that are ready, and expires the old ones."""

from cardclash_matchmaker.activities import store as activities
from cardclash_matchmaker.admission.availability import Availability
from cardclash_matchmaker.admission.model import is_paused
from cardclash_matchmaker.catalog import Catalog
from cardclash_matchmaker.lifecycle.handlers import open_matches
from cardclash_matchmaker.lifecycle.pairer import Pairer
from cardclash_matchmaker.lobbies import changes, model, store
from cardclash_matchmaker.lobbies.model import Lobby
from cardclash_matchmaker.pair_cap.handlers import PairCap
from cardclash_matchmaker.social.model import earns_xp, opponents
from cardclash_matchmaker.social.store import xp_today
from cardclash_runtime.bus.outbox import Outbox, Transaction
from cardclash_runtime.database.clock import database_now_ms
from cardclash_runtime.tracing.spans import key_of, with_key


class LobbyStarter:
    def __init__(
        self,
        outbox: Outbox,
        catalog: Catalog,
        pairer: Pairer,
        availability: Availability,
        xp_per_day: int,
        cap: PairCap,
    ) -> None:
        self._outbox = outbox
        self._catalog = catalog
        self._pairer = pairer
        self._availability = availability
        self._xp_per_day = xp_per_day
        self._cap = cap

    async def look_again(self) -> None:
        """For what no call sets off: a member who is back, a lifted pause, the expiry."""
        if not self._availability.load.in_lobbies:
            return
        for lobby in await store.overdue_or_gathered(self._outbox.db):
            if lobby.is_overdue or lobby.is_ready:
                await self._start_or_expire(lobby.id)

    async def _start_or_expire(self, lobby_id: str) -> None:
        async with self._outbox.transaction() as tx:
            lobby = await store.lock(tx.sql, lobby_id)
            if lobby is None or not lobby.is_open:
                return
            if lobby.is_overdue:
                await changes.apply(tx, lobby, model.expire(lobby))
            else:
                await self.start_if_ready(tx, lobby)

    async def start_or_refuse(self, tx: Transaction, lobby: Lobby) -> Lobby:
        """After a call's change. A refusal undoes it, and leaves the lobby open for others."""
        if lobby.is_ready:
            await self._cap.require_room(tx.sql, lobby.format.fee, *lobby.teams)
        return await self.start_if_ready(tx, lobby)

    async def start_if_ready(self, tx: Transaction, lobby: Lobby) -> Lobby:
        """The lobby is open, and the caller holds its lock."""
        if not lobby.is_ready or is_paused(self._availability.pauses, lobby.format):
            return lobby
        if not (await self._availability.fees.offer(tx.sql)).has(lobby.format.fee):
            return await changes.apply(tx, lobby, model.close(lobby, "INVALID_FEE"))
        # A host often leaves the page to send the link. Its match waits for it, and not the clock.
        present = await activities.lock_present(tx.sql, lobby.member_ids)
        if len(present) < len(lobby.members):
            return lobby
        if not all(self._catalog.can_play(person.deck) for person in present):
            return await changes.apply(tx, lobby, model.close(lobby, "INVALID_DECK"))
        if refusal := await self._cap.refusal(tx.sql, lobby.format.fee, *lobby.teams):
            return await changes.apply(tx, lobby, model.close(lobby, refusal.reason))
        earned = await xp_today(tx.sql, opponents(*lobby.teams))
        teams = [[person for person in present if person.player_id in ids] for ids in lobby.teams]
        with_xp = earns_xp(lobby.format.fee, earned, self._xp_per_day)
        now_ms = await database_now_ms(tx.sql)
        pairing = self._pairer.between_friends(lobby.format, teams, with_xp, now_ms)
        pairing.match_id = with_key(pairing.match_id, key_of(lobby.id))
        await open_matches(tx, [pairing])
        return await changes.apply(tx, lobby, model.start(lobby, pairing.match_id))
