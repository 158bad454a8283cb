"""An event of the feed as JSON: a line of `cardclash audit feed`, and a webhook's `data`."""

from cardclash_log.readable import Json, readable
from cardclash_proto.v1.feed_pb2 import FeedEvent

_TYPES = {"match": "match.finished", "transfer": "transfer.made", "restore": "log.restored"}


def event_json(event: FeedEvent) -> Json:
    fields = readable(event)
    kind = event.WhichOneof("event")
    # A newer server's event keeps its cursor, so that a reader can pass it.
    what = fields.pop(kind) if kind else {}
    return {"type": _TYPES.get(kind or "", "unknown"), **fields, **what}
