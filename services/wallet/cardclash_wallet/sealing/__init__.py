"""The sealed log of transfers."""
