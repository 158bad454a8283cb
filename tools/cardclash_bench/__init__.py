"""Load: paid matches through the public API, measured."""
