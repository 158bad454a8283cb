"""Pairs queued players: by game, mode and fee, oldest first, and with the house after a wait."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from cardclash_matchmaker import metrics
from cardclash_matchmaker.activities import JUST_GONE, Entrant
from cardclash_matchmaker.admission.gate import Gate
from cardclash_matchmaker.catalog import Catalog, seats_in
from cardclash_matchmaker.lifecycle import pairings
from cardclash_matchmaker.queue import tickets
from cardclash_proto.bus.v1.events_pb2 import Pairing
from cardclash_proto.v1.common_pb2 import MATCH_KIND_QUICK
from cardclash_proto.v1.queue_pb2 import TICKET_STATE_MATCHED
from cardclash_runtime.bus.outbox import Outbox, Transaction
from cardclash_runtime.database.connections import Row, columns

_MAX_AT_ONCE = 2000

# A player with no stream is passed over: its match would be played by the clock, for its fee.
_QUEUED = f"""
    SELECT a.player_id, a.name, a.deck, a.ticket_id, t.game, t.mode, t.fee, t.reason,
        t.house_at <= now() AS house_is_due,
        extract(epoch FROM now() - t.queued_at)::float AS wait_s
    FROM matchmaker.activities a,
        LATERAL (SELECT * FROM matchmaker.tickets WHERE id = a.ticket_id LIMIT 1) t
    WHERE a.match_id IS NULL AND a.seen_at > {JUST_GONE} AND NOT EXISTS (
        SELECT FROM matchmaker.pauses p
        WHERE coalesce(p.game, t.game) = t.game AND coalesce(p.fee, t.fee) = t.fee
    )
    ORDER BY t.queued_at, a.ticket_id LIMIT {_MAX_AT_ONCE}"""


def _tables(queued: Sequence[Row]) -> Iterator[list[Row]]:
    """The people of each match that can start now."""
    pools: dict[tuple[int, int, int], list[Row]] = defaultdict(list)
    for row in queued:
        pools[row["game"], row["mode"], row["fee"]].append(row)
    for pool in pools.values():
        seats = seats_in(tickets.format_of(pool[0]))
        full = len(pool) - len(pool) % seats
        yield from (pool[start : start + seats] for start in range(0, full, seats))
        # Whoever the house has turned down asks it alone, so as not to keep it from the others.
        yield from ([row] for row in pool[full:] if row["reason"] and row["house_is_due"])
        rest = [row for row in pool[full:] if not row["reason"]]
        if any(row["house_is_due"] for row in rest):
            yield rest


class Pools:
    def __init__(
        self, outbox: Outbox, catalog: Catalog, pairer: pairings.Pairer, gate: Gate
    ) -> None:
        self._outbox = outbox
        self._catalog = catalog
        self._pairer = pairer
        self._gate = gate

    async def look_again(self) -> None:
        """For what no Join sets off: the house's turn, a player who is back, a lifted pause."""
        if self._gate.queued and any(_tables(await self._outbox.db.fetch(_QUEUED))):
            async with self._outbox.transaction() as tx:
                await self.pair(tx)

    async def pair(self, tx: Transaction) -> list[Row]:
        """Returns the tickets that it changed."""
        queued = await tx.sql.fetch(_QUEUED + " FOR UPDATE OF a SKIP LOCKED")
        entrants = {row["player_id"]: Entrant.of(row) for row in queued}
        outdated = [
            p for p, entrant in entrants.items() if not self._catalog.can_play(entrant.deck)
        ]
        dropped = await tickets.end(tx, outdated, "INVALID_DECK")
        made = []
        for people in _tables([row for row in queued if row["player_id"] not in outdated]):
            format = tickets.format_of(people[0])
            house = pairings.game_of(format).strong_bot
            seats = pairings.at_random(
                format, [entrants[row["player_id"]] for row in people], house
            )
            pairing = self._pairer.pairing(format, MATCH_KIND_QUICK, seats, earns_xp=True)
            made.append((pairing, [row["ticket_id"] for row in people]))
            metrics.HOUSE_FILLS.inc(len(seats) - len(people))
            for row in people:
                metrics.QUEUE_WAIT.observe(row["wait_s"])
        return dropped + await match_tickets(tx, made)


async def match_tickets(tx: Transaction, made: Sequence[tuple[Pairing, list[str]]]) -> list[Row]:
    """Record each pairing, with its people's tickets."""
    if not made:
        return []
    await pairings.record(tx, [pairing for pairing, _ in made])
    return await tx.sql.fetch(
        f"""
        UPDATE matchmaker.tickets t
        SET state = {TICKET_STATE_MATCHED}, match_id = m.match_id, reason = 0,
            revision = revision + 1
        FROM unnest($1::uuid[], $2::uuid[]) m (ticket_id, match_id)
        WHERE t.id = m.ticket_id AND t.id = ANY($1::uuid[]) RETURNING {tickets.TICKET}""",
        *columns([(ticket, pairing.match_id) for pairing, ids in made for ticket in ids], 2),
    )
