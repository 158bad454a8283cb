"""A change to one tournament, under its row's lock, with all that follows from it."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import replace

import structlog

from cardclash_engine.tournament.commands import Command, Retire, Withdraw
from cardclash_engine.tournament.decide import Refusal, decide
from cardclash_engine.tournament.events import Created, Finished
from cardclash_engine.tournament.state import Tournament
from cardclash_log.tournament.codec import encode
from cardclash_matchmaker import metrics
from cardclash_matchmaker.brackets import model, store
from cardclash_matchmaker.brackets.entries import store as entry_store
from cardclash_matchmaker.brackets.model import Listing, Pool, Stage
from cardclash_matchmaker.notices import tell
from cardclash_matchmaker.pair_cap import store as pair_cap
from cardclash_matchmaker.tournaments import record, views
from cardclash_matchmaker.tournaments.record import Record
from cardclash_proto.v1 import tournaments_pb2 as api
from cardclash_proto.v1.play_pb2 import Update
from cardclash_runtime.bus.outbox import Transaction

log = structlog.get_logger()


class Change:
    def __init__(self, tx: Transaction, listing: Listing, before: Record, now_ms: int) -> None:
        self.tx = tx
        self.listing = listing
        self.record = before
        # A transaction that waited for the lock began before the one that held it.
        self.now_ms = max(now_ms, before.last_at_ms)
        # Set by the director, whose own work must not make the tournament due again at once.
        self.is_tended = False
        self._listing_before = listing
        self._before = before
        self._stored: list[bytes] = []

    @property
    def tournament(self) -> Tournament:
        return self.record.tournament

    def brief(self, player_id: str = "") -> api.Tournament:
        """As last saved."""
        return self.record.brief(self.listing, player_id)

    def decide(self, command: Command) -> Refusal | None:
        decision = decide(self.tournament, command, self.now_ms)
        for event in decision.events:
            self._stored.append(encode(event, self.now_ms))
            self.record = record.extended(self.record, event, self.now_ms, self._stored[-1])
        return decision.refusal

    async def withdraw_those_in_play(self, *joining: str) -> bool:
        """Before a start: who is still in another tournament gets a refund.

        If one who is joining is among them there will be no start: nobody goes, and this is False.
        """
        await store.lock_all_tournaments(self.tx.sql)
        busy = await entry_store.in_play_among(self.tx.sql, [*self.tournament.entries, *joining])
        if not set(joining).isdisjoint(busy):
            return False
        for player_id in busy:
            self.decide(Withdraw(player_id))
        return True

    async def take_out(self, player_id: str) -> None:
        """With a refund before the start. After it, the player forfeits whatever comes next."""
        unanswered = await entry_store.unanswered(self.tx.sql, self.listing.id)
        if entry := model.being_paid(unanswered, player_id):
            await self.hand_back([entry.id])
        self.decide(Retire(player_id))

    async def hand_back(self, entry_ids: list[str]) -> None:
        if entry_ids and self.listing.pool == Pool.NONE:
            await entry_store.remove(self.tx.sql, entry_ids)
        elif entry_ids:
            await entry_store.start_returning(self.tx.sql, entry_ids, self.now_ms)

    async def save(self) -> None:
        is_settling = self.listing.pool != self._listing_before.pool and self.tournament.ending
        if self._stored or is_settling:
            self.listing = replace(self.listing, revision=self.listing.revision + 1)
        if self._stored:
            await store.append(self.tx.sql, self.listing.id, self._before.events, self._stored)
            self.listing = _showing(self.listing, self.record)
            await self._update_entries()
            await self._note_start_or_end()
        self._tell_everyone_if_due()
        await self._schedule()
        await store.save(self.tx.sql, self.listing)

    async def _update_entries(self) -> None:
        was, now, entries = self._before.parts, self.record.parts, self.tournament.entries
        left = self.tournament.withdrawn[len(self._before.tournament.withdrawn) :]
        await self.hand_back([gone.entry_id for gone in left])
        changed = {player: part for player, part in now.items() if part != was.get(player)}
        rows = (
            (entries[player].entry_id, part.stage, part.as_message().SerializeToString())
            for player, part in changed.items()
        )
        await entry_store.show(self.tx.sql, rows)
        if len(changed) == len(now):
            self._mark_told()
        self._tell([*changed, *(gone.player_id for gone in left)])

    async def _note_start_or_end(self) -> None:
        listing, ending = self.listing, self.tournament.ending
        if listing.state == self._listing_before.state:
            return
        self.listing = replace(listing, tended_at_ms=self.now_ms)
        state = api.TournamentState.Name(api.TournamentState.ValueType(listing.state))
        state = state.removeprefix("TOURNAMENT_STATE_").lower()
        log.info("tournament moved on", tournament_id=listing.id, state=state)
        if ending:
            metrics.TOURNAMENTS_ENDED.labels(state).inc()
        if isinstance(ending, Finished) and listing.host_id:
            await self._count_what_passed(ending)

    async def _count_what_passed(self, ending: Finished) -> None:
        prizes = {standing.player_id: standing.prize for standing in ending.standings}
        ids = (entry.entry_id for entry in self.tournament.entries.values())
        unerased = {entry.entrant.player_id for entry in await entry_store.by_ids(self.tx.sql, ids)}
        passed = sorted(model.passed(self.tournament.terms.fee, prizes).items())
        await pair_cap.add(self.tx.sql, {pair: n for pair, n in passed if unerased >= set(pair)})

    def _tell_everyone_if_due(self) -> None:
        if (at_ms := self._telling_ms()) is not None and at_ms <= self.now_ms:
            self._mark_told()
            self._tell(self.tournament.entries)

    def _telling_ms(self) -> int | None:
        if self.listing.told_revision == self.listing.revision:
            return None
        if self.tournament.ending:
            return self.now_ms
        return model.next_telling_ms(self.tournament, self.listing.told_at_ms)

    def _mark_told(self) -> None:
        revision = self.listing.revision
        self.listing = replace(self.listing, told_revision=revision, told_at_ms=self.now_ms)

    def _tell(self, player_ids: Iterable[str]) -> None:
        tell(self.tx, ((player, Update(tournament=self.brief(player))) for player in player_ids))

    async def _schedule(self) -> None:
        now_ms, wallet_ms = self.now_ms, await self._wallet_owed_since_ms()
        step_ms = model.next_step_ms(self.tournament)
        if step_ms is not None and step_ms <= now_ms and self.is_tended:
            step_ms = now_ms + model.SOON_MS  # it waits for a player, or for a pause to end
        look_ms = None
        if model.is_running(self.tournament):
            look_ms = self.listing.tended_at_ms + model.LOOK_AGAIN_MS
            if self.is_tended:
                look_ms = max(look_ms, now_ms + model.SOON_MS)
            elif self.listing.tended_at_ms <= self.record.started_at_ms:
                look_ms = now_ms  # its players' tickets and seats must end before they are paired
        retry_ms = wallet_ms
        if wallet_ms is not None and self.is_tended:
            retry_ms = model.retry_at_ms(wallet_ms, now_ms)
        self.listing = replace(
            self.listing,
            due_at_ms=_earliest(step_ms, look_ms, retry_ms, self._telling_ms()),
            owed_since_ms=_earliest(step_ms, look_ms, wallet_ms),
        )

    async def _wallet_owed_since_ms(self) -> int | None:
        if self.listing.pool in (Pool.NONE, Pool.CLOSED):
            return None
        if self.tournament.ending or self.listing.pool == Pool.WANTED:
            return self.record.last_at_ms
        # The call that made an entry has a moment to pay for it, before the director does.
        return _earliest(
            *(
                entry.since_ms + model.SOON_MS * (entry.stage is Stage.PAYING)
                for entry in await entry_store.unanswered(self.tx.sql, self.listing.id)
            )
        )


def _earliest(*times_ms: int | None) -> int | None:
    return min((at_ms for at_ms in times_ms if at_ms is not None), default=None)


def _showing(listing: Listing, now: Record) -> Listing:
    summary = views.summary(now.tournament, now.started_at_ms, now.ended_at_ms)
    return replace(
        listing,
        events=now.events,
        head=now.head,
        summary=summary.SerializeToString(),
        state=summary.state,
        listed_at_ms=summary.ended_at_ms or summary.starts_at_ms,
    )


@asynccontextmanager
async def changing(tx: Transaction, tournament_id: str) -> AsyncIterator[Change]:
    """It is saved at the end of the block."""
    if (locked := await store.lock(tx.sql, tournament_id)) is None:
        raise model.no_such_tournament()
    listing, now_ms = locked
    change = Change(tx, listing, await record.load(tx.sql, listing), now_ms)
    yield change
    await change.save()


async def create(tx: Transaction, listing: Listing, created: Created, now_ms: int) -> Listing:
    stored, terms = encode(created, now_ms), created.terms
    has_pool = bool(terms.fee or terms.house_coins)
    due_ms = now_ms if has_pool else terms.starts_at_ms
    listing = replace(
        _showing(listing, record.extended(None, created, now_ms, stored)),
        revision=1,
        told_revision=1,
        pool=Pool.WANTED if has_pool else Pool.NONE,
        due_at_ms=due_ms,
        owed_since_ms=due_ms,
    )
    await store.add(tx.sql, listing)
    await store.append(tx.sql, listing.id, 0, [stored])
    log.info("tournament made", tournament_id=listing.id, host_id=listing.host_id)
    return listing
