"""Live matches: their clocks, their players' presence, and the commits to their logs."""
