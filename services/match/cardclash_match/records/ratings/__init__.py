"""Ratings, derived from the endings in their sealed order."""
