"""What ends with a block, a friend's removal, a log-out, a suspension or an erasure."""
