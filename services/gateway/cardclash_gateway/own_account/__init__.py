"""What a player does to its own account, and what support does to it in the player's place."""
