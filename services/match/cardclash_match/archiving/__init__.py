"""Folds finished logs into one row, and moves old ones to the archive. No service runs it."""
