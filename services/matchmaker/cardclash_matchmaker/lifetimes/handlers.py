"""Carries out the rule of lifetimes.

Whatever seats or invites a player holds that player's lock, as everything here does. So no seat
or invitation can slip in between the cause and its effects.
"""

from cardclash_matchmaker.activities import store as activities
from cardclash_matchmaker.lifetimes import model
from cardclash_matchmaker.lifetimes.model import (
    Block,
    Cause,
    Departure,
    Gathering,
    TicketFate,
    Unfriending,
)
from cardclash_matchmaker.lobbies import changes
from cardclash_matchmaker.lobbies import store as lobbies
from cardclash_matchmaker.locks import lock_players
from cardclash_matchmaker.queue import store as queue
from cardclash_matchmaker.queue import tickets
from cardclash_matchmaker.queue.model import CANCELLED
from cardclash_runtime.bus.outbox import Transaction
from cardclash_runtime.ids import new_id


async def after_block(tx: Transaction, blocker_id: str, blocked_id: str) -> None:
    await _end_what_rested_on(tx, Block(blocker_id, blocked_id))


async def after_unfriending(tx: Transaction, player_id: str, friend_id: str) -> None:
    await _end_what_rested_on(tx, Unfriending(player_id, friend_id))


async def after_log_out(tx: Transaction, player_id: str) -> None:
    await _end_what_rested_on(tx, Departure(player_id))


async def after_call_to_tournament(tx: Transaction, player_id: str) -> None:
    """Its tournament has started, and is now its one activity."""
    await _end_what_rested_on(tx, Departure(player_id))


async def after_suspension(tx: Transaction, player_id: str) -> None:
    """Or an erasure. Unlike one who has logged out, the player cannot come back for a rematch."""
    await _end_what_rested_on(tx, Departure(player_id))
    await lobbies.bar_rematches(tx.sql, player_id, before_match_id=new_id())


async def _end_what_rested_on(tx: Transaction, cause: Cause) -> None:
    player_ids = sorted(cause.player_ids)
    await lock_players(tx.sql, *player_ids)
    for lobby in await lobbies.lock_open_concerning(tx.sql, player_ids):
        invited = await lobbies.invitations_to(tx.sql, lobby.id)
        pending = frozenset(id for id in invited if invited[id].is_pending)
        after = model.gathering_after(cause, Gathering(lobby, pending, frozenset(invited)))
        saved = await changes.apply(tx, lobby, after.lobby)
        await changes.withdraw_invitations(tx, saved, sorted(pending - after.pending))
    for player_id in player_ids:
        await _end_ticket(tx, cause, player_id)


async def _end_ticket(tx: Transaction, cause: Cause, player_id: str) -> None:
    seen = await activities.find(tx.sql, player_id)
    if seen is None or model.ticket_after(cause, seen) is TicketFate.STAYS:
        return
    # Pairing locks the same row, so exactly one of the two gets the ticket.
    activity = await activities.lock(tx.sql, player_id)
    if activity is None or activity.ticket_id is None:
        return
    if model.ticket_after(cause, activity) is TicketFate.CANCELLED:
        await tickets.end(tx, [player_id], CANCELLED)
    else:
        await queue.ask_to_cancel(tx.sql, player_id, activity.ticket_id)
