"""Players' reports of each other, and staff's work through them."""
