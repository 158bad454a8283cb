"""The cards on offer, and players' saved decks."""
