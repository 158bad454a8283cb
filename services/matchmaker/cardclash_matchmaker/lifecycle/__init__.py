"""Each match, from its pairing until it is refused or has ended."""
