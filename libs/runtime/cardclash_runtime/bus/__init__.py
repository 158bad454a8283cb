"""NATS: calls between services, and events from an outbox to an inbox."""
