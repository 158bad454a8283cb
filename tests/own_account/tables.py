"""What every table has to do with a player. A new one must be exported, or be listed here."""

from cardclash_gateway.own_account.export.store import HOLDINGS as GATEWAY
from cardclash_match.export.store import HOLDINGS as MATCH
from cardclash_matchmaker.export.store import HOLDINGS as MATCHMAKER
from cardclash_runtime.bus.subjects import SERVICES
from cardclash_wallet.export.store import HOLDINGS as WALLET

HOLDINGS = (*GATEWAY, *MATCHMAKER, *WALLET, *MATCH)
EXPORTED = {table.fullname for holding in HOLDINGS for table in holding.covers}

# Events on their way. Each is a copy of what the exported tables hold.
IN_TRANSIT = {
    f"{service}.{table}"
    for service in ("matchmaker", "match", "wallet")
    for table in ("outbox", "set_aside")
} | {"gateway.lapsed_guests"}
WITHOUT_PLAYERS = {
    *(f"{s}.{table}" for s in SERVICES for table in ("alembic_version", "schema_compatibility")),
    *(f"{s}.seal_{table}" for s in ("match", "wallet") for table in ("queue", "heads", "state")),
    *("gateway.api_keys", "gateway.former_links", "gateway.welcomes"),
    *("gateway.webhooks", "gateway.webhook_cursors"),
    *("matchmaker.fee_offer", "matchmaker.pauses", "matchmaker.tournament_repeats"),
    *("match.rating_cursor", "match.unrecorded", "match.workers"),
    "match.board_counts",
    *("match.archive_state", "match.segments"),
    *("wallet.key_days", "wallet.refunded_matches", "wallet.settlements"),
    *("wallet.open_pools", "wallet.pool_transfers", "wallet.pools"),
}
# These keep the account's random id after its deletion, and nothing else of the person.
KEPT_BY_ID = {
    *("gateway.accounts", "gateway.sessions", "gateway.seat_notes"),
    *("gateway.admin_calls", "gateway.admin_outcomes", "gateway.player_reports"),
    *("gateway.board_visibility", "gateway.replay_links"),
    *("match.board_scores", "match.board_visibility", "match.unranked"),
    *("matchmaker.lobbies", "matchmaker.rematch_bars"),
    *("matchmaker.tournaments", "matchmaker.tournament_events"),
    *("match.endings", "match.history", "match.log", "match.seal_leaves", "match.standings"),
    *("match.rating_changes", "match.ratings"),
    *("wallet.accounts", "wallet.credits", "wallet.entries", "wallet.pots", "wallet.seal_leaves"),
    *("wallet.exclusions", "wallet.lap", "wallet.suspects"),
    *("wallet.held_entries", "wallet.pool_closes", "wallet.pool_entries"),
}


def every_table(stack):
    rows = stack.admin_sql(
        "SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname = ANY(%s)",
        list(SERVICES),
    )
    return {name for (name,) in rows}


def tables_with(stack, *marks):
    """In any column, as text or inside bytes. An id counts in its 16 bytes too."""
    forms = [form for mark in marks for form in (mark, mark.encode().hex(), mark.replace("-", ""))]
    query = " UNION ".join(
        f"SELECT '{name}' FROM {name} t WHERE t::text ILIKE ANY(SELECT like_ FROM marks)"
        for name in every_table(stack)
    )
    marks = "WITH marks AS (SELECT unnest(%s::text[]) AS like_) "
    return {name for (name,) in stack.admin_sql(marks + query, [f"%{form}%" for form in forms])}
