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


def sealing_tables_v1(service: str, source: str, key: str) -> str:
    """A sealed log of the table `source`, with a leaf for each value of its column `key`."""
    role = role_of(service)
    return f"""
        CREATE TABLE {service}.seal_queue (
            id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
            key text NOT NULL,
            since timestamptz NOT NULL DEFAULT clock_timestamp()
        );
        CREATE TABLE {service}.seal_leaves (
            position bigint PRIMARY KEY,
            filed_ms bigint NOT NULL,
            key text COLLATE "C" UNIQUE,
            leaf bytea NOT NULL,
            nodes bytea NOT NULL
        );
        CREATE INDEX seal_leaves_by_time ON {service}.seal_leaves (filed_ms, position);
        CREATE TABLE {service}.seal_heads (
            number bigint PRIMARY KEY,
            origin text NOT NULL,
            beginning bigint NOT NULL,
            size bigint NOT NULL,
            root bytea NOT NULL,
            filed_ms bigint NOT NULL,
            totals text NOT NULL,
            note text NOT NULL
        );
        CREATE INDEX seal_heads_by_origin ON {service}.seal_heads (origin, number);
        CREATE TABLE {service}.seal_state (
            backlog_after text,
            restored boolean NOT NULL,
            since timestamptz NOT NULL DEFAULT now()
        );
        INSERT INTO {service}.seal_state VALUES ('', false);

        -- A trigger, so that release 0.1.0's rows are queued too, each in its own commit.
        CREATE FUNCTION {service}.queue_to_seal() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            INSERT INTO {service}.seal_queue (key)
            SELECT {key}::text FROM added GROUP BY added.{key} ORDER BY added.{key};
            RETURN NULL;
        END $$;
        CREATE TRIGGER to_seal AFTER INSERT ON {service}.{source} REFERENCING NEW TABLE AS added
            FOR EACH STATEMENT EXECUTE FUNCTION {service}.queue_to_seal();

        GRANT SELECT, INSERT ON {service}.seal_leaves, {service}.seal_heads TO {role};
        GRANT SELECT, INSERT, DELETE ON {service}.seal_queue TO {role};
        GRANT SELECT, UPDATE ON {service}.seal_state TO {role};
    """
