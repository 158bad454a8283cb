"""Live play: players' streams, and their commands on the way to the match workers."""
