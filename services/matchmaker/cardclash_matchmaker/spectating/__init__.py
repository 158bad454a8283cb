"""Who may watch a match."""
