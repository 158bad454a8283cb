"""API keys, with which a portal's backend calls."""
