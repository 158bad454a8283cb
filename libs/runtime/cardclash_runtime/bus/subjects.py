"""Every NATS subject, and what each service's NATS user may do. Only our own ids appear in them."""

from typing import Literal, NamedTuple, TypeAlias

ServiceName: TypeAlias = Literal["gateway", "matchmaker", "match", "wallet"]
SERVICES: tuple[ServiceName, ...] = ("gateway", "matchmaker", "match", "wallet")

# The NATS user of `cardclash restore`.
RESTORER = "restorer"

# JetStream. The second token is the only service that may publish the event.
STREAM = "CARDCLASH"
EVENTS = "event.>"
PAIRED = "event.matchmaker.paired"
PAIRED_FREE = "event.matchmaker.paired_free"
MATCHMAKER_NOTICES = "event.matchmaker.notices"
POT_OPENED = "event.wallet.pot_opened"
POT_REFUSED = "event.wallet.pot_refused"
POT_SETTLED = "event.wallet.pot_settled"
MATCH_ENDED = "event.match.ended"

NOTICES = MATCHMAKER_NOTICES, POT_SETTLED

# Core NATS.
GATEWAY_ALIVE = "from.gateway.alive"
PRESENCE = "from.gateway.presence"
LOGGED_OUT = "from.gateway.logged_out"
ROLL_CALL = "from.matchmaker.roll_call"
SUMMONS = "from.match.summons"
INBOXES = "inbox."


def to_worker(worker_id: str) -> str:
    return f"from.gateway.to.{worker_id}"


def to_gateway(gateway_id: str) -> str:
    return f"from.match.to.{gateway_id}"


def to_player(service: str, player_id: str, kind: str) -> str:
    """In place of a broadcast. `kind` is the name of the message's type."""
    return f"from.{service}.player.{player_id}.{kind}"


def watching(worker_id: str) -> str:
    return to_worker(f"{worker_id}-watching")


def public_views(gateway_id: str) -> str:
    return to_gateway(f"{gateway_id}-views")


def call(service: str, request: str) -> str:
    return f"call.{service}.{request}"


def inbox_prefix(service: str) -> str:
    return f"{INBOXES}{service}"


def consumer(service: str, subject: str) -> str:
    return f"{service}-{subject.rpartition('.')[2]}"


def deliveries(service: str, subject: str) -> str:
    return f"deliver.{service}.{subject.rpartition('.')[2]}"


CONSUMES: dict[str, tuple[str, ...]] = {
    "matchmaker": (POT_REFUSED, MATCH_ENDED),
    "match": (POT_OPENED, PAIRED_FREE),
    "wallet": (PAIRED, MATCH_ENDED),
}


class Permissions(NamedTuple):
    publish: list[str]
    subscribe: list[str]
    answers_calls: bool


def _backend(service: str, publish: list[str], subscribe: list[str]) -> Permissions:
    jetstream = [f"$JS.API.STREAM.{verb}.{STREAM}" for verb in ("INFO", "CREATE")]
    for subject in CONSUMES[service]:
        name = f"{STREAM}.{consumer(service, subject)}"
        jetstream += [
            f"$JS.API.CONSUMER.INFO.{name}",
            f"$JS.API.CONSUMER.CREATE.{name}.{subject}",
            f"$JS.ACK.{name}.>",
            f"$JS.ACK.*.*.{name}.>",
        ]
    return Permissions(
        [f"event.{service}.>", f"from.{service}.>", *jetstream, *publish],
        [
            call(service, "*"),
            f"{inbox_prefix(service)}.>",
            f"deliver.{service}.*",
            *CONSUMES[service],
            *subscribe,
        ],
        answers_calls=True,
    )


PERMISSIONS: dict[str, Permissions] = {
    "gateway": Permissions(
        ["from.gateway.>", "call.>"],
        [
            f"{inbox_prefix('gateway')}.>",
            to_gateway("*"),
            to_player("*", "*", "*"),
            SUMMONS,
            ROLL_CALL,
            LOGGED_OUT,
            MATCHMAKER_NOTICES,
            POT_SETTLED,
        ],
        answers_calls=False,
    ),
    "matchmaker": _backend(
        "matchmaker", [call("wallet", "CheckFunds"), call("match", "GetFates")], [PRESENCE]
    ),
    "match": _backend("match", [], [to_worker("*"), GATEWAY_ALIVE]),
    "wallet": _backend(
        "wallet", [call("match", "GetFates"), call("matchmaker", "GetPoolStates")], []
    ),
    RESTORER: Permissions(
        [f"$JS.API.STREAM.DELETE.{STREAM}"], [f"{inbox_prefix(RESTORER)}.>"], answers_calls=False
    ),
}
