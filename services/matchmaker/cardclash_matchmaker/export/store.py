"""What the matchmaker holds about a player."""

from sqlalchemy import JSON, Table, cast, or_, select

from cardclash_matchmaker import tables
from cardclash_matchmaker.tables import (
    decks,
    invitations,
    lobbies,
    lobby_requests,
    pair_coins,
    pair_xp,
    relations,
    tickets,
    tournament_entries,
    tournaments,
)
from cardclash_runtime.service.personal import PLAYER, Holding, microseconds


def _whole_rows(kind: str, table: Table, *copies: Table) -> Holding:
    return Holding(kind, select(table).where(table.c.player_id == PLAYER), (table, *copies))


HOLDINGS = (
    _whole_rows("activity", tables.activities, tables.pairings),
    _whole_rows("chosen_deck", tables.deck_choices),
    _whole_rows("early_exit", tables.early_exits),
    _whole_rows("rematch_bar", tables.rematch_bars),
    _whole_rows("spectating_off", tables.spectating_off),
    Holding(
        "deck",
        select(*decks.c["id", "name"], cast(decks.c.cards, JSON)).where(
            decks.c.player_id == PLAYER
        ),
        (decks,),
    ),
    # Who has blocked the player is the blocker's secret.
    Holding(
        "relation",
        select(relations).where(
            or_(
                relations.c.player_id == PLAYER,
                (relations.c.other_id == PLAYER) & ~relations.c.blocked,
            )
        ),
        (relations,),
    ),
    Holding(
        "xp_with_friend",
        select(pair_xp).where(or_(pair_xp.c.low_id == PLAYER, pair_xp.c.high_id == PLAYER)),
        (pair_xp,),
    ),
    Holding(
        "coins_with_friend",
        select(pair_coins).where(
            or_(pair_coins.c.low_id == PLAYER, pair_coins.c.high_id == PLAYER)
        ),
        (pair_coins,),
    ),
    Holding(
        "ticket",
        select(*tickets.c["id", "queued_at", "game", "mode", "fee", "state", "match_id"]).where(
            tickets.c.player_id == PLAYER
        ),
        (tickets,),
        microseconds(tickets.c.queued_at),
    ),
    Holding(
        "lobby",
        select(*lobbies.c["id", "is_open", "expires_at", "rematch_of"])
        .join_from(lobby_requests, lobbies)
        .where(lobby_requests.c.player_id == PLAYER),
        (lobbies, lobby_requests),
        microseconds(lobbies.c.expires_at),
    ),
    Holding(
        "invitation",
        select(invitations).where(invitations.c.player_id == PLAYER),
        (invitations,),
        microseconds(invitations.c.sent_at),
    ),
    # The rest of a tournament's record is about everyone in it, and GetTournamentLog gives that.
    Holding(
        "tournament_entry",
        select(
            *tournament_entries.c["id", "tournament_id", "stage", "since_ms", "name", "entropy"],
            cast(tournament_entries.c.deck, JSON),
        ).where(tournament_entries.c.player_id == PLAYER),
        (tournament_entries, tables.tournament_events),
        tournament_entries.c.since_ms,
    ),
    Holding(
        "hosted_tournament",
        select(*tournaments.c["id", "name", "state", "listed_at_ms"]).where(
            tournaments.c.host_id == PLAYER
        ),
        (tournaments,),
        tournaments.c.listed_at_ms,
    ),
)
