"""The games, their randomness and their bots. Standard library only: no I/O and no clock."""
