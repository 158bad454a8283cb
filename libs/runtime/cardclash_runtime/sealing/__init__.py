"""A sealed log of one table, for the match service and the wallet."""
