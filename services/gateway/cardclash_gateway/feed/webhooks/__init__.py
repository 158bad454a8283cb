"""Posts the feed to the addresses that an operator has set."""
