"""The only public service: it authenticates, validates, limits, forwards and streams."""
