"""Requests that come twice, or that race with another of the same player's."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from typing import TypeVar

from google.protobuf.message import Message
from psycopg.errors import UniqueViolation

from cardclash_matchmaker.admission.model import NotYetError
from cardclash_runtime.errors import ApiError

# Within the gateway's own deadline for the call.
_PATIENCE_S = 2.0
_LOOK_AGAIN_S = 0.05

T = TypeVar("T")


async def patiently(attempt: Callable[[], Awaitable[T]]) -> T:
    loop = asyncio.get_running_loop()
    until_s = loop.time() + _PATIENCE_S
    while True:
        try:
            return await attempt()
        except (NotYetError, UniqueViolation) as error:
            if loop.time() > until_s:
                raise error if isinstance(error, NotYetError) else raced() from None
        await asyncio.sleep(_LOOK_AGAIN_S)


def raced() -> NotYetError:
    return NotYetError("another of your requests is being handled")


def digest(request: Message) -> int:
    """Tells a retry from another request under the same request_id."""
    content = type(request).__name__.encode() + request.SerializeToString(deterministic=True)
    return int.from_bytes(hashlib.sha256(content).digest()[:8], signed=True)


def request_id_reused() -> ApiError:
    return ApiError("REQUEST_ID_REUSED", "that request_id was used for a different request")
