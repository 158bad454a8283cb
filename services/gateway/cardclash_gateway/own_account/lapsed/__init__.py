"""Purges guests who never played, once nobody can sign in as them."""
