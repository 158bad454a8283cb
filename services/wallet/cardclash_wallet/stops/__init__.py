"""Stops to paid play: a player's self-exclusion, and a hold by staff."""
