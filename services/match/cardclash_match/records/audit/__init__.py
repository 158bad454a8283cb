"""What staff may read: finished matches, exactly as they are stored."""
