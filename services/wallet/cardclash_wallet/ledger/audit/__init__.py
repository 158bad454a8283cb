"""What staff may read of the ledger, in pages that each take a moment however long it grows."""
