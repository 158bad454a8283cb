"""Trains Card Clash policies: the house by self-play, and its exploiters. Needs NumPy."""
