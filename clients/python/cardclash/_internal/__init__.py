"""The SDK's plumbing. Nothing here is public, and any release may change it."""
