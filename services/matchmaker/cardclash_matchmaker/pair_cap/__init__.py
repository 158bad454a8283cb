"""The daily cap on the coins that pass between two players in lobbies."""
