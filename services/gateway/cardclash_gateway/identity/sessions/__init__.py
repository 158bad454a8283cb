"""Sessions: what a sign-in opens, a refresh extends and a log-out ends."""
