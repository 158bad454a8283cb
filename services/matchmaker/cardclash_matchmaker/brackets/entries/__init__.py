"""Players' entries."""
