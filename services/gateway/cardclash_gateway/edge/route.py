"""The route of a unary call: what handles it, and which token it needs."""

from collections.abc import Awaitable, Callable
from enum import Enum
from typing import Any, NamedTuple, TypeAlias

from google.protobuf.message import Message

from cardclash_gateway.edge.clients import Client

Handle: TypeAlias = Callable[[Any, Client], Awaitable[Message]]


class Token(Enum):
    """What a call needs in its `authorization` header."""

    REQUIRED = "required"
    REQUIRED_OR_ADMIN_KEY = "required or admin key"
    OPTIONAL = "optional"
    IGNORED = "ignored"


class Route(NamedTuple):
    handle: Handle
    token: Token = Token.REQUIRED


# By the type of the request.
Routes: TypeAlias = dict[type[Message], Route]
