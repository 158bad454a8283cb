"""Finished matches: history, standings, replays and exports."""
