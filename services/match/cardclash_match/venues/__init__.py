"""Where a match can be watched, and how it ended for those who watched it."""
