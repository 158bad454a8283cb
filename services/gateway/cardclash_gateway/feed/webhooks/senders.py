"""Which gateway sends to each webhook: the one that holds its lease in the database."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from cardclash_gateway.feed.pages import Pages
from cardclash_gateway.feed.webhooks import store
from cardclash_gateway.feed.webhooks.follower import Endpoint, Follower
from cardclash_gateway.feed.webhooks.model import Webhook
from cardclash_gateway.feed.webhooks.poster import TIMEOUT_S, Poster
from cardclash_gateway.feed.webhooks.vault import Vault
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import UnavailableError

CLAIM_S = 2
LEASE_S = 20
# A request must be over before another gateway can take the lease.
_SEND_FOR_S = LEASE_S - TIMEOUT_S - 1
_LAST_SAVE_S = 1


class Senders:
    def __init__(
        self,
        db: Database,
        gateway_id: str,
        can_send: Callable[[], bool],
        pages: Pages,
        vault: Vault,
        poster: Poster,
    ) -> None:
        self._db = db
        self._gateway_id = gateway_id
        self._pages = pages
        self._vault = vault
        self._poster = poster
        self._held: dict[str, tuple[Endpoint, list[Follower]]] = {}
        self._can_send = can_send

    async def claim(self) -> None:
        """Call it every CLAIM_S."""
        if not self._can_send():
            # One that is cut off from the bus would keep its leases, and could read nothing.
            await self.hand_over()
            return
        asked_at_s = time.monotonic()
        claimed = await store.claim(self._db, self._gateway_id, LEASE_S)
        mine = {webhook.id for webhook, _ in claimed}
        for webhook_id, (endpoint, _) in list(self._held.items()):
            # After a lapse, another gateway may have moved the cursors on.
            if webhook_id not in mine or not endpoint.is_leased:
                await self._stop(webhook_id)
        for webhook, logs in claimed if self._can_send() else ():
            if webhook.id not in self._held:
                endpoint = Endpoint(webhook, self._vault, self._poster)
                self._held[webhook.id] = (
                    endpoint,
                    [Follower(self._db, self._gateway_id, self._pages, endpoint, x) for x in logs],
                )
            self._held[webhook.id][0].renew(webhook, asked_at_s + _SEND_FOR_S)
        for webhook, _ in claimed:
            await self._reencrypt(webhook)

    async def hand_over(self) -> None:
        """Saves the cursors, and frees the leases for another gateway to take at once."""
        if not self._held:
            return
        followers = [follower for _, some in self._held.values() for follower in some]
        for webhook_id in list(self._held):
            await self._stop(webhook_id)
        with suppress(UnavailableError, TimeoutError):
            async with asyncio.timeout(_LAST_SAVE_S):
                for follower in followers:
                    await follower.save()
                await store.release(self._db, self._gateway_id)

    async def _stop(self, webhook_id: str) -> None:
        if held := self._held.pop(webhook_id, None):
            await asyncio.gather(*(follower.stop() for follower in held[1]))

    async def _reencrypt(self, webhook: Webhook) -> None:
        stored = webhook.secret, webhook.old_secret
        if (renewed := tuple(map(self._vault.renewed, stored))) != stored:
            await store.reencrypt(self._db, webhook, *renewed)
