"""Hosts matches of any game, and keeps the records of the finished ones."""
