"""Suspensions, with their reasons, their ends, and the matches that they wait for."""
