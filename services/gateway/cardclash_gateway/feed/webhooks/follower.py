"""Sends one log to one endpoint, in order. Its cursor moves only past what was accepted."""

import asyncio
import random
import time
from contextlib import suppress

import structlog

from cardclash_gateway import metrics
from cardclash_gateway.feed.pages import POLL_S, Pages
from cardclash_gateway.feed.webhooks import model, store
from cardclash_gateway.feed.webhooks.messages import Message, headers_of, message_of
from cardclash_gateway.feed.webhooks.model import Progress, Webhook
from cardclash_gateway.feed.webhooks.poster import Poster
from cardclash_gateway.feed.webhooks.vault import Vault
from cardclash_proto.v1.feed_pb2 import ReadFeedResponse
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError, UnavailableError
from cardclash_runtime.ids import new_id, now_ms
from cardclash_runtime.metrics import BUGS
from cardclash_seal.checkpoints import Log

# Also how soon an operator's move is noticed.
_SAVE_S = 1
_AFTER_BUG_S = 10
_NO_SECRET = "no token key decrypts its secret: rotate the secret"

log = structlog.get_logger()


class Endpoint:
    """What a webhook's followers share. It gets one request at a time."""

    def __init__(self, webhook: Webhook, vault: Vault, poster: Poster) -> None:
        self.webhook = webhook
        self._vault = vault
        self._poster = poster
        self._secrets: list[bytes] = []
        self._send_until_s = 0.0
        self._turn = asyncio.Lock()

    @property
    def is_leased(self) -> bool:
        return time.monotonic() < self._send_until_s

    def renew(self, webhook: Webhook, send_until_s: float) -> None:
        self.webhook, self._send_until_s = webhook, send_until_s
        new, old = map(self._vault.decrypt, (webhook.secret, webhook.old_secret))
        self._secrets = [secret for secret in (new, old) if secret] if new else []

    async def send(self, message: Message) -> str:
        """Why it failed, or nothing if it was accepted."""
        async with self._turn:
            if not self.is_leased:
                raise UnavailableError("the webhook's lease could not be renewed")
            if not self._secrets:
                return _NO_SECRET
            headers = headers_of(message, self._secrets, now_ms() // 1000)
            cause = await self._poster.post(self.webhook.url, headers, message.body)
        metrics.WEBHOOK_REQUESTS.labels(self.webhook.name, "failed" if cause else "accepted").inc()
        return cause


class Follower:
    """It runs from its making until `stop`."""

    def __init__(
        self, db: Database, gateway_id: str, pages: Pages, endpoint: Endpoint, followed: Log
    ) -> None:
        self._db = db
        self._gateway_id = gateway_id
        self._pages = pages
        self._endpoint = endpoint
        self._log = followed
        self._labels = endpoint.webhook.name, followed.value
        self._id = new_id()
        self._progress = Progress()
        self._page = ReadFeedResponse()  # its events are read, and not yet accepted
        self._is_stopped = False
        self._task = asyncio.create_task(self._run())

    async def stop(self) -> None:
        self._is_stopped = True
        self._task.cancel()
        await asyncio.wait([self._task])
        for gauge in (metrics.WEBHOOK_LAG, metrics.WEBHOOK_BEHIND):
            with suppress(KeyError):
                gauge.remove(*self._labels)

    async def save(self) -> bool:
        webhook_id = self._endpoint.webhook.id
        return await store.save_cursor(self._db, webhook_id, self._log, self._id, self._progress)

    async def _run(self) -> None:
        lag, behind = metrics.WEBHOOK_LAG, metrics.WEBHOOK_BEHIND
        lag.labels(*self._labels).set_function(lambda: model.lag_s(self._progress, now_ms()))
        behind.labels(*self._labels).set_function(lambda: self._progress.behind)
        while not self._is_stopped:
            try:
                await self._follow()
            except UnavailableError:
                pass
            except Exception:
                # Ending the process would pass the webhook, and its bug, from gateway to gateway.
                log.exception("a webhook's sender failed", webhook=self._labels[0])
                BUGS.inc()
                await asyncio.sleep(_AFTER_BUG_S)
            await asyncio.sleep(POLL_S)

    async def _follow(self) -> None:
        """Until the stored cursor is no longer this follower's."""
        webhook_id, taker = self._endpoint.webhook.id, new_id()
        stored = await store.take_cursor(self._db, webhook_id, self._log, self._gateway_id, taker)
        if stored is None:
            return
        self._id, self._progress, self._page = taker, stored, ReadFeedResponse()
        next_step_s = next_save_s = time.monotonic()
        while not self._is_stopped:
            if time.monotonic() >= next_step_s:
                wait_s = await self._step()
                next_step_s = time.monotonic() + wait_s
            if time.monotonic() >= next_save_s:
                with suppress(UnavailableError):
                    if not await self.save():
                        return
                next_save_s = time.monotonic() + _SAVE_S
            await asyncio.sleep(min(next_step_s, next_save_s) - time.monotonic())

    async def _step(self) -> float:
        """One read or one request. Gives the time to wait before the next."""
        try:
            if not self._page.events:
                self._page = await self._pages.read(self._log, self._progress.cursor)
                self._advance(self._progress.cursor)
                return 0 if self._progress.behind else POLL_S
            cause = await self._send()
        except UnavailableError as error:
            self._fail(str(error))
            return 1
        except ApiError as error:
            cause = str(error)
        if not cause:
            return 0 if self._progress.behind else POLL_S
        self._fail(cause)
        return model.backoff_s(self._progress.failures) * random.uniform(0.8, 1)

    async def _send(self) -> str:
        batch = self._endpoint.webhook.batch
        events = self._page.events[:batch]
        if cause := await self._endpoint.send(message_of(events, as_batch=batch > 1)):
            return cause
        metrics.WEBHOOK_EVENTS.labels(*self._labels).inc(len(events))
        if self._progress.failures:
            log.info("a webhook is back", webhook=self._labels[0], log=self._labels[1])
        cursor = events[-1].cursor
        del self._page.events[:batch]
        self._progress = model.accepted(self._progress, now_ms())
        self._advance(cursor)
        return ""

    def _advance(self, cursor: str) -> None:
        page = self._page
        self._progress = model.advanced(
            self._progress, cursor if page.events else page.cursor, page.events, page.behind
        )

    def _fail(self, cause: str) -> None:
        self._page = ReadFeedResponse()  # reading it again counts what has come meanwhile
        progress = model.failed(self._progress, cause, now_ms())
        if progress.error != self._progress.error:
            name, followed = self._labels
            log.warning("a webhook is failing", webhook=name, log=followed, cause=progress.error)
        self._progress = progress
