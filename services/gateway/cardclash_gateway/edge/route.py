"""The route of a call: what handles it, and which token it needs."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from enum import Enum
from typing import Any, NamedTuple, Protocol, TypeAlias

from google.protobuf.message import Message

from cardclash_gateway.edge.clients import Client


class Encoded(Protocol):
    """In place of a message that many streams send."""

    def SerializeToString(self) -> bytes: ...

    def as_json(self) -> bytes: ...


Handle: TypeAlias = Callable[[Any, Client], Awaitable[Message]]
StreamHandle: TypeAlias = Callable[[Any, Client], AsyncGenerator[Message | Encoded, None]]


class Token(Enum):
    """What a call needs in its `authorization` header."""

    REQUIRED = "required"
    REQUIRED_OR_KEY = "required, or an admin key or an API key"
    OPTIONAL = "optional"
    IGNORED = "ignored"


class Route(NamedTuple):
    handle: Handle
    token: Token = Token.REQUIRED


# By the type of the request.
Routes: TypeAlias = dict[type[Message], Route]
# The server streams of staff, portals and spectators. A player's are in `play/`.
StreamRoutes: TypeAlias = dict[type[Message], StreamHandle]
