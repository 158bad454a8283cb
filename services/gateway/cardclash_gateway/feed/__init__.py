"""The feed of finished matches and transfers, for a portal: pulled, or posted as webhooks."""
