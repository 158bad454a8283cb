"""Clash Cardz offline: scenarios, simulations and the search for strong decks."""
