"""Operating an installation: its key figures, backup and restore."""
