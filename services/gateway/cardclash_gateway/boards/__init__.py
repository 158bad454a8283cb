"""Leaderboards: the gateway brings the friends, the names and the suspensions."""
