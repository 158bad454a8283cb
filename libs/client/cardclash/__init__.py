"""The Card Clash SDK."""
