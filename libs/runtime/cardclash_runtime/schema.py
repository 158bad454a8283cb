"""What released migrations import. They are never edited, so this never changes or moves."""

from cardclash_runtime.database.schema import role_of


def messaging_tables_v1(service: str) -> str:
    """The outbox and the set-aside events."""
    return f"""
        CREATE TABLE {service}.outbox (
            id uuid PRIMARY KEY,
            subject text NOT NULL,
            body bytea NOT NULL,
            at timestamptz NOT NULL DEFAULT now()
        );
        CREATE TABLE {service}.set_aside (
            subject text NOT NULL,
            digest bytea NOT NULL,
            body bytea NOT NULL,
            error text NOT NULL,
            at timestamptz NOT NULL DEFAULT now(),
            PRIMARY KEY (subject, digest)
        );
        GRANT SELECT, INSERT, DELETE ON {service}.outbox, {service}.set_aside
            TO {role_of(service)};
    """
