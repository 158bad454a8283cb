"""Links to replays, which need no account."""
