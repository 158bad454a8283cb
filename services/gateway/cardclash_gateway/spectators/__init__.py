"""Spectators' streams, and the public views that they share."""
