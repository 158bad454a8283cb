"""How calls arrive. Each transport only carries them to the dispatcher."""
