"""The wallet's metrics."""

from prometheus_client import Counter, Gauge

TRANSFERS = Counter("cardclash_transfers_total", "Transfers written to the ledger.", ["kind"])
POTS_REFUSED = Counter("cardclash_pots_refused_total", "Pots that a seat could not pay into.")
CONFLICTS = Counter("cardclash_key_conflicts_total", "A pot's key came again with other contents.")
OPEN_POTS = Gauge("cardclash_open_pots", "Pots not yet settled.")
COINS_IN_POTS = Gauge("cardclash_pot_coins", "Coins in pots not yet settled.")
OLDEST_POT = Gauge("cardclash_oldest_pot_age_seconds", "Age of the oldest unsettled pot, or 0.")
HOUSE_BALANCE = Gauge("cardclash_house_coins", "The house's balance.")
LEDGER_FAULTS = Gauge("cardclash_ledger_faults", "Transfers and accounts that fail the check.")
LEDGER_CHECKS = Counter("cardclash_ledger_checks_total", "Runs of the ledger check.")
LEDGER_CHECK_AGE = Gauge("cardclash_ledger_check_age_seconds", "Since that check last finished.")
