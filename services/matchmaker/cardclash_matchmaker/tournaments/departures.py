"""What a log-out, a suspension, a block or a self-exclusion does to a player's tournaments.

Each goes on to what `lifetimes` ends. That comes last, since it locks activities.
"""

from cardclash_engine.tournament.commands import CallOff
from cardclash_engine.tournament.events import CallOffReason
from cardclash_matchmaker.brackets import model, store
from cardclash_matchmaker.brackets.entries import store as entry_store
from cardclash_matchmaker.lifetimes import handlers as lifetimes
from cardclash_matchmaker.locks import lock_players
from cardclash_matchmaker.tournaments.changes import changing
from cardclash_runtime.bus.outbox import Transaction
from cardclash_runtime.database.connections import Sql

_NAME_ONCE_ERASED = "Tournament"


async def _entered(sql: Sql, player_id: str) -> set[str]:
    return {entry.tournament_id for entry in await entry_store.live_of(sql, player_id)}


async def after_log_out(tx: Transaction, player_id: str) -> None:
    """In one that has started the player stays, as somebody who has disconnected."""
    await _withdraw_from_open(tx, player_id, only_for_coins=False)
    await lifetimes.after_log_out(tx, player_id)


async def after_self_exclusion(tx: Transaction, player_id: str) -> None:
    """The wallet refuses any pot from now on, but an entry has been paid already."""
    await _withdraw_from_open(tx, player_id, only_for_coins=True)


async def _withdraw_from_open(tx: Transaction, player_id: str, only_for_coins: bool) -> None:
    await lock_players(tx.sql, player_id)
    for tournament_id in sorted(await _entered(tx.sql, player_id)):
        async with changing(tx, tournament_id) as change:
            is_for_coins = change.listing.pool != model.Pool.NONE
            if model.is_open(change.tournament) and (is_for_coins or not only_for_coins):
                await change.take_out(player_id)


async def after_suspension(tx: Transaction, player_id: str) -> None:
    await lock_players(tx.sql, player_id)
    hosted = await store.open_of_host(tx.sql, player_id)
    for tournament_id in sorted({*hosted, *await _entered(tx.sql, player_id)}):
        async with changing(tx, tournament_id) as change:
            if tournament_id in hosted and model.is_open(change.tournament):
                change.decide(CallOff(CallOffReason.HOST))
            await change.take_out(player_id)
    await lifetimes.after_suspension(tx, player_id)


async def after_block(tx: Transaction, blocker_id: str, blocked_id: str) -> None:
    """As in a lobby: a host stays, and of two guests it is the blocker who goes."""
    await lock_players(tx.sql, blocker_id, blocked_id)
    blockers, blocked = await _entered(tx.sql, blocker_id), await _entered(tx.sql, blocked_id)
    for tournament_id in sorted(blockers | blocked):
        listing = await store.find(tx.sql, tournament_id)
        if listing is None or listing.host_id is None:
            continue
        if listing.host_id == blocker_id:
            leaver_id = blocked_id
        elif listing.host_id == blocked_id or tournament_id in blockers & blocked:
            leaver_id = blocker_id
        else:
            continue
        async with changing(tx, tournament_id) as change:
            if model.is_open(change.tournament):
                await change.take_out(leaver_id)
    await lifetimes.after_block(tx, blocker_id, blocked_id)


async def erase(sql: Sql, player_id: str) -> None:
    """The records keep the player's id. A hosted tournament's name is its host's own text."""
    await store.rename_hosted(sql, player_id, _NAME_ONCE_ERASED)
    await entry_store.erase(sql, player_id)
