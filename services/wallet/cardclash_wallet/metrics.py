"""The wallet's metrics."""

from typing import Literal, TypeAlias, get_args

from prometheus_client import Counter, Gauge

TRANSFERS = Counter("cardclash_transfers_total", "Transfers written to the ledger.", ["kind"])
POTS_REFUSED = Counter("cardclash_pots_refused_total", "Pots that a seat could not pay into.")
CONFLICTS = Counter(
    "cardclash_key_conflicts_total", "Events and calls that contradict a pot or a pool."
)
OPEN_POTS = Gauge("cardclash_open_pots", "Pots not yet settled.")
COINS_IN_POTS = Gauge("cardclash_pot_coins", "Coins in pots not yet settled.")
OLDEST_POT = Gauge("cardclash_oldest_pot_age_seconds", "Age of the oldest unsettled pot, or 0.")
OPEN_POOLS = Gauge("cardclash_open_pools", "Tournaments' pools not yet closed.")
COINS_IN_POOLS = Gauge("cardclash_pool_coins", "Coins in pools not yet closed.")
POOLED = Counter("cardclash_pooled_coins_total", "Coins into and out of pools.", ["way"])
HOUSE_BALANCE = Gauge("cardclash_house_coins", "The house's balance.")
LEDGER_FAULTS = Gauge("cardclash_ledger_faults", "Transfers and accounts that fail the check.")
LEDGER_CHECKS = Counter("cardclash_ledger_checks_total", "Runs of the ledger check.")
LEDGER_CHECK_AGE = Gauge("cardclash_ledger_check_age_seconds", "Since that check last finished.")
ORDERS = Counter(
    "cardclash_orders_total", "A portal's orders, by what became of them.", ["outcome"]
)
MINTED = Counter("cardclash_minted_coins_total", "Coins that came from the mint.", ["source"])
UNMINTED = Counter(
    "cardclash_unminted_coins_total", "Coins that went back to the mint.", ["source"]
)
STOPS = Counter("cardclash_stops_total", "Self-exclusions, and holds set and lifted.", ["what"])
MATCH_REFUNDS = Counter("cardclash_match_refunds_total", "Matches that staff have refunded.")
REFUNDED_COINS = Counter("cardclash_refunded_coins_total", "What the house has paid for those.")

Source: TypeAlias = Literal["grant", "adjustment", "order"]
PoolWay: TypeAlias = Literal["entry", "house", "prize", "returned"]

# A series that began with its first count would show no increase, and so raise no alert.
for _source in get_args(Source):
    MINTED.labels(_source)
    UNMINTED.labels(_source)
for _way in get_args(PoolWay):
    POOLED.labels(_way)
for _outcome in ("purchase", "withdrawal", "repeat", "over_cap"):
    ORDERS.labels(_outcome)
for _what in ("self_exclusion", "hold", "hold_lifted"):
    STOPS.labels(_what)


def count_mint(source: Source, amount: int) -> None:
    """Once it is committed. `amount` is negative for coins that went back."""
    (MINTED if amount > 0 else UNMINTED).labels(source).inc(abs(amount))
