"""This service's part of a player's export of its own data."""
