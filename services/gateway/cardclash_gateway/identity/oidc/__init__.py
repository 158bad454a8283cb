"""OpenID Connect: what the provider publishes, and the ID tokens that it signs."""
