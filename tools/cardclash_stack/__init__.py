"""The local stack: PostgreSQL, nats-server and the four services as child processes."""
