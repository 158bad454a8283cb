"""A tournament's record: its stored bytes, chained like a match's log, and how to check them."""
