"""A tournament's coins, from the entries that fill its pool to the prizes that empty it."""
