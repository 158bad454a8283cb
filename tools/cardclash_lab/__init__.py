"""Offline tools on the engine: scenarios and simulations."""
