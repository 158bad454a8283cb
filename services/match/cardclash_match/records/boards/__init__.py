"""Leaderboards: each player's scores, and how many players have each score."""
