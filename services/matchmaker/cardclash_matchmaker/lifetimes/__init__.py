"""What ends with a block, a log-out, a suspension or an erasure."""
