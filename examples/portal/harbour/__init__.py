"""Harbour Games, an example portal. docs/portals/example.md walks through it."""
