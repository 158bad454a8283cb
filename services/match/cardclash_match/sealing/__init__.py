"""The sealed log of endings."""
