"""Reads matches as they are stored. Hosting and records both build on this."""
