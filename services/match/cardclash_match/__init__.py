"""Hosts matches of any game: clocks, presence, the log and each seat's view."""
