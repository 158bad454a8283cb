"""What staff may read of tournaments' pools."""
