"""Starts the matches that the queue has the people for."""

from collections.abc import Awaitable, Callable, Collection
from functools import partial

from cardclash_matchmaker import metrics
from cardclash_matchmaker.admission.availability import Availability
from cardclash_matchmaker.admission.model import Pause, is_paused
from cardclash_matchmaker.admission.store import pauses_in_force
from cardclash_matchmaker.catalog import Catalog
from cardclash_matchmaker.formats import Format
from cardclash_matchmaker.lifecycle.pairer import Pairer
from cardclash_matchmaker.queue import model, store, tickets
from cardclash_matchmaker.queue.model import Candidate, Ticket
from cardclash_proto.bus.v1.events_pb2 import Pairing
from cardclash_runtime.bus.outbox import Outbox, Transaction


class Pools:
    def __init__(
        self, outbox: Outbox, catalog: Catalog, pairer: Pairer, availability: Availability
    ) -> None:
        self._outbox = outbox
        self._catalog = catalog
        self._pairer = pairer
        self._availability = availability

    async def look_again(self) -> None:
        """For what no Join sets off: the house's turn, a player who is back, a lifted pause."""
        if not self._availability.load.queued:
            return
        read = partial(store.candidates, self._outbox.db)
        queued = await _not_paused(read, self._availability.pauses)
        if ready := {people[0].format for people in model.matches(queued)}:
            async with self._outbox.transaction() as tx:
                await self.pair(tx, ready)

    async def overdue_s(self, ticket_grace_s: float) -> float:
        # A pairing that is stuck holds its players' rows, so that they soon seem to have gone.
        db = self._outbox.db
        queued = await _not_paused(partial(store.all_queued, db), await pauses_in_force(db))
        return model.overdue_s(queued, ticket_grace_s)

    async def pair(self, tx: Transaction, pools: Collection[Format]) -> list[Ticket]:
        """Locks nobody in any other pool. Returns the tickets that it changed."""
        # Read afresh, so that a pause holds on every replica once it has been answered.
        pauses = await pauses_in_force(tx.sql)
        offer = await self._availability.fees.offer(tx.sql)
        open_pools = [f for f in pools if offer.has(f.fee) and not is_paused(pauses, f)]
        queued = await store.lock_candidates(tx.sql, open_pools)
        outdated = [
            c.entrant.player_id for c in queued if not self._catalog.can_play(c.entrant.deck)
        ]
        dropped = await tickets.end(tx, outdated, model.INVALID_DECK)
        made = []
        starting = model.matches(c for c in queued if c.entrant.player_id not in outdated)
        for people in model.by_rating(starting):
            made.append((self._pairing(people), [person.ticket_id for person in people]))
            metrics.HOUSE_FILLS.inc(people[0].format.seats - len(people))
            for person in people:
                metrics.QUEUE_WAIT.observe(person.waited_s)
        return dropped + await tickets.match(tx, made)

    def _pairing(self, people: list[Candidate]) -> Pairing:
        format, now_ms = people[0].format, people[0].read_at_ms
        # With nothing to tell them apart, the order of joining must not choose the teams.
        if len(people) < format.seats or len({person.rating for person in people}) == 1:
            return self._pairer.quick_match(format, [p.entrant for p in people], now_ms)
        teams = [[person.entrant for person in team] for team in model.teams(people)]
        return self._pairer.quick_match_of_teams(format, teams, now_ms)


async def _not_paused(
    read: Callable[[set[Format]], Awaitable[list[Candidate]]], pauses: list[Pause]
) -> list[Candidate]:
    # Paused tickets are the oldest. Only filtered out, enough of them would hide all the others.
    paused: set[Format] = set()
    while True:
        queued = await read(paused)
        found = {c.format for c in queued if is_paused(pauses, c.format)}
        if not found:
            return queued
        paused |= found
