"""The feed's parts on one gateway, and what handles each of its calls."""

from collections.abc import Callable

from google.protobuf.message import Message

from cardclash_gateway.edge.route import Handle, StreamHandle
from cardclash_gateway.feed.pages import Pages
from cardclash_gateway.feed.readers import Readers
from cardclash_gateway.feed.webhooks.handlers import Webhooks
from cardclash_gateway.feed.webhooks.poster import Poster
from cardclash_gateway.feed.webhooks.senders import Senders
from cardclash_gateway.feed.webhooks.vault import Vault
from cardclash_gateway.settings import GatewaySettings
from cardclash_proto.v1 import feed_pb2, webhooks_pb2
from cardclash_runtime.service.life_cycle import Service


class Feed:
    def __init__(self, service: Service[GatewaySettings], is_busy: Callable[[], bool]) -> None:
        settings, pages = service.settings, Pages(service.bus, is_busy)
        vault = Vault([key.get_secret_value() for key in settings.token_keys])
        readers, webhooks = Readers(pages, service.leaving), Webhooks(service.db, pages, vault)
        poster = Poster(settings.webhook_ca_file)

        def can_send() -> bool:
            return service.is_ready and service.health.has(("backends",))

        self.senders = Senders(service.db, service.id, can_send, pages, vault, poster)
        self.streams: dict[type[Message], StreamHandle] = {feed_pb2.FeedRequest: readers.stream}
        self.calls: dict[type[Message], Handle] = {
            feed_pb2.ReadFeedRequest: readers.read,
            webhooks_pb2.AddWebhookRequest: webhooks.add,
            webhooks_pb2.ListWebhooksRequest: webhooks.list,
            webhooks_pb2.RemoveWebhookRequest: webhooks.remove,
            webhooks_pb2.RotateWebhookSecretRequest: webhooks.rotate,
            webhooks_pb2.MoveWebhookRequest: webhooks.move,
        }
