"""A player across all the features: whether it is there, what it is doing, and erasing it."""
