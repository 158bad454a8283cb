"""A webhook's request, as Standard Webhooks defines it."""

import hmac
import json
from base64 import b64encode
from collections.abc import Sequence
from typing import NamedTuple

from cardclash_log.feed import event_json
from cardclash_proto.v1.feed_pb2 import FeedEvent
from cardclash_runtime.periods import moment
from cardclash_seal.cursors import Cursor


class Message(NamedTuple):
    id: str
    body: bytes


def message_of(events: Sequence[FeedEvent], *, as_batch: bool) -> Message:
    data = [event_json(event) for event in events]
    at = moment(events[-1].filed_at_ms).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    payload = {
        "type": "batch" if as_batch else data[0]["type"],
        "timestamp": at,
        "data": data if as_batch else data[0],
    }
    # Without the origin, so that an event keeps its id through a restore.
    last = Cursor.parse(events[-1].cursor)
    message_id = f"{last.log}_{last.index}_{last.digest}" + (f"_{len(events)}" if as_batch else "")
    return Message(message_id, json.dumps(payload, separators=(",", ":")).encode())


def headers_of(message: Message, secrets: Sequence[bytes], now_s: int) -> dict[str, str]:
    signed = f"{message.id}.{now_s}.".encode() + message.body
    signatures = (b64encode(hmac.digest(secret, signed, "sha256")).decode() for secret in secrets)
    return {
        "content-type": "application/json",
        "user-agent": "cardclash-webhooks",
        "webhook-id": message.id,
        "webhook-timestamp": str(now_s),
        "webhook-signature": " ".join(f"v1,{signature}" for signature in signatures),
    }


def as_shown(secret: bytes) -> str:
    return f"whsec_{b64encode(secret).decode()}"
