"""The changes to a ticket, each saved and told to its owner. The caller holds the activities."""

from collections.abc import Iterable, Sequence

from cardclash_engine.table.events import HOUSE_ACCOUNT, Occupant
from cardclash_matchmaker import metrics
from cardclash_matchmaker.activities.model import Activity
from cardclash_matchmaker.lifecycle.handlers import open_matches
from cardclash_matchmaker.notices import tell
from cardclash_matchmaker.queue import model, store
from cardclash_matchmaker.queue.model import NO_REASON, Ended, Ticket
from cardclash_proto.bus.v1.events_pb2 import Pairing, PotRefused
from cardclash_proto.v1 import queue_pb2 as api
from cardclash_proto.v1.play_pb2 import Update
from cardclash_runtime.bus.outbox import Transaction
from cardclash_runtime.tracing.matches import left_queue
from cardclash_runtime.tracing.spans import key_of, with_key


def as_message(ticket: Ticket) -> api.Ticket:
    return api.Ticket(
        id=ticket.id,
        revision=ticket.revision,
        format=ticket.format.as_message(),
        state=ticket.state,
        match_id=ticket.match_id or "",
        reason=ticket.reason,
        queued_at_ms=ticket.queued_at_ms,
    )


def tell_owners(tx: Transaction, tickets: Iterable[Ticket]) -> None:
    tell(tx, ((ticket.player_id, Update(ticket=as_message(ticket))) for ticket in tickets))


async def match(tx: Transaction, made: Sequence[tuple[Pairing, list[str]]]) -> list[Ticket]:
    """Open each match, with its people's ticket ids. They hear of it from the match itself."""
    if not made:
        return []
    for pairing, ids in made:
        pairing.match_id = with_key(pairing.match_id, key_of(ids[0]))
    await open_matches(tx, [pairing for pairing, _ in made])
    match_ids = {ticket_id: pairing.match_id for pairing, ids in made for ticket_id in ids}
    matched = await store.mark_matched(tx.sql, match_ids)
    for ticket in matched:
        left_queue(ticket.id, ticket.player_id, match_ids[ticket.id], ticket.queued_at_ms)
    return matched


async def end(tx: Transaction, player_ids: list[str], how: Ended) -> list[Ticket]:
    ended = await store.end(tx.sql, player_ids, how) if player_ids else []
    tell_owners(tx, ended)
    return ended


async def return_to_queue(
    house_wait_s: float, tx: Transaction, players: list[Activity], refusal: PotRefused
) -> None:
    house_reason = refusal.reasons.get(HOUSE_ACCOUNT, NO_REASON)
    metrics.HOUSE_REFUSALS.inc(bool(house_reason))
    for player in players:
        assert player.ticket_id
        own_reason = refusal.reasons.get(Occupant(player.player_id).account, NO_REASON)
        cancel_asked = await store.cancel_was_asked(tx.sql, player.ticket_id)
        outcome = model.after_refused_pot(own_reason, house_reason, cancel_asked, house_wait_s)
        if isinstance(outcome, Ended):
            await end(tx, [player.player_id], outcome)
        else:
            tell_owners(tx, [await store.queue_again(tx.sql, player.ticket_id, outcome)])
