"""The only public door: it authenticates, validates, limits, forwards and streams."""
