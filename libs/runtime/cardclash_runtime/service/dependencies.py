"""What a service needs for its job. Each name is a label of `cardclash_dependency_up`."""

from typing import Literal, NamedTuple, TypeAlias

Name: TypeAlias = Literal[
    "disk",
    "standby",
    "database",
    "grants",
    "nats",
    "nats_permissions",
    "jetstream",
    "commits",
    "backends",
]


class Dependency(NamedTuple):
    # The log lines for its loss and its return, and how `cardclash status` puts the loss.
    lost: str
    back: str
    state: str
    # How many reports in a row make an outage. Not seconds, which pass in a frozen process too.
    patience: int = 1
    # While one of these is down, trouble here is only its symptom.
    explained_by: tuple[Name, ...] = ()
    # How many different causes of one outage are logged.
    most_causes: int = 1


_BUS: tuple[Name, ...] = ("nats", "nats_permissions")

# Causes before their symptoms.
DEPENDENCIES: dict[Name, Dependency] = {
    "disk": Dependency(
        "the database's disk is full", "the database's disk has space", "database's disk is full"
    ),
    "standby": Dependency(
        "waiting for a synchronous standby",
        "commits no longer wait for a standby",
        "waiting for a standby",
        patience=2,
    ),
    "database": Dependency(
        "waiting for the database",
        "the database is back",
        "waiting for its database",
        # A server that is shut down can come back read-only, and that is what needs an operator.
        most_causes=10,
    ),
    "grants": Dependency(
        "the database denies permission", "the database's grants are back", "lacks database grants"
    ),
    "nats": Dependency("waiting for NATS", "NATS is back", "waiting for NATS"),
    "nats_permissions": Dependency(
        "NATS denies permission", "NATS's permissions are back", "lacks NATS permissions"
    ),
    "jetstream": Dependency(
        "waiting for JetStream", "JetStream is back", "waiting for JetStream", 5, _BUS
    ),
    "commits": Dependency(
        "cannot commit",
        "committing again",
        "cannot commit",
        4,
        ("disk", "standby", "database", "grants"),
    ),
    "backends": Dependency(
        "no other service answers",
        "another service answers",
        "hears no other service",
        6,
        (*_BUS, "database", "standby"),
    ),
}

# An unready gateway gets no traffic. It may be alone in having lost a connection, and then another
# does better. Any other fault is likely to be every gateway's, and players would be left with none.
GATEWAY_NEEDS: tuple[Name, ...] = ("database", "nats")
