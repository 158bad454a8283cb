"""What holds for every call: who makes it, its rate limits, and its validation."""
