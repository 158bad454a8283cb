"""PostgreSQL: connections, statements, and each service's schema."""
