"""The ledger: double entry, whole coins, append-only."""
