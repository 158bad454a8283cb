"""The matchmaker's settings."""

from pathlib import Path

from cardclash_runtime.settings import (
    Coins,
    Count,
    CountOrZero,
    Offer,
    Seconds,
    SecondsOrZero,
    ServiceSettings,
    Site,
    setting,
)


class MatchmakerSettings(ServiceSettings, Offer, Site):
    """Matchmaker"""

    ticket_grace_s: Seconds = setting(3, "How long a ticket outlives its player's last stream.")
    lobby_life_s: Seconds = setting(900, "How long a lobby stays open.")
    cooldown_s: SecondsOrZero = setting(
        60, "The wait after a second early exit in an hour. It doubles, up to an hour."
    )
    pairing_life_s: Seconds = setting(30, "A pairing that takes longer to start is voided.")
    card_set_file: Path | None = setting(
        None, "Clash Cardz's card set, in place of the shipped one."
    )
    friend_xp_per_day: CountOrZero = setting(
        400, "The XP that a pair can earn between them in a day, in lobbies, before it stops."
    )
    pair_coins_per_day: Coins | None = setting(
        None,
        "The [cap](passing-coins.md#capping-what-passes-in-lobbies) on the net coins that pass "
        "between two players in lobbies in a UTC day.",
    )
    tournament_countdown_s: SecondsOrZero = setting(
        10, "The countdown before each match of a [tournament](tournaments.md)."
    )
    tournament_wait_s: Seconds = setting(
        600, "How long a tournament waits for a player who is still in another match."
    )
    tournament_late_s: Seconds = setting(
        900, "A tournament that an outage or a pause holds up for longer is called off."
    )
    max_queued_players: Count = setting(100_000, "Tickets and lobby seats, in all.")
    max_live_matches: Count = setting(100_000, "In all. Beyond it new matches are refused.")
    max_friends: Count = setting(1000, "Friends, sent requests and blocks, per player.")
    max_decks: Count = setting(100, "Saved decks per player.")
