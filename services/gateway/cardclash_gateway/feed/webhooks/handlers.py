"""The Admin API's calls about webhooks."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import timedelta

from cardclash_gateway.edge.clients import Client
from cardclash_gateway.feed.pages import LOG_NUMBERS, Pages, log_of
from cardclash_gateway.feed.webhooks import model, store
from cardclash_gateway.feed.webhooks.messages import as_shown
from cardclash_gateway.feed.webhooks.model import Progress, Webhook
from cardclash_gateway.feed.webhooks.vault import Vault
from cardclash_proto.v1 import webhooks_pb2 as api
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError, invalid
from cardclash_runtime.ids import new_id, now_ms
from cardclash_runtime.periods import floor_ms, moment
from cardclash_seal.checkpoints import Log
from cardclash_seal.cursors import NOW

_SECRET_BYTES = 32


class Webhooks:
    def __init__(self, db: Database, pages: Pages, vault: Vault) -> None:
        self._db = db
        self._pages = pages
        self._vault = vault

    async def add(self, request: api.AddWebhookRequest, client: Client) -> api.AddWebhookResponse:
        model.check_name(request.name)
        model.check_url(request.url, allow_http=request.allow_http)
        if (batch := request.batch or 1) > model.MAX_BATCH:
            raise invalid(f"batch may be at most {model.MAX_BATCH}")
        afters = model.starts([log_of(log) for log in request.logs], request.after)
        starts = {log: await self._start(log, after) for log, after in afters.items()}
        async with self._db.transaction() as sql:
            others = await store.lock_all(sql)
            webhook = next((one for one in others if one.name == request.name), None)
            if webhook is None:
                if len(others) >= model.MAX_WEBHOOKS:
                    raise ApiError("LIMIT_REACHED", f"there are {len(others)} webhooks already")
                webhook = Webhook(
                    id=new_id(),
                    name=request.name,
                    url=request.url,
                    batch=batch,
                    created_at=moment(now_ms()),
                    secret=self._new_secret(),
                    request_id=request.request_id,
                    old_secret=None,
                    old_secret_until=None,
                )
                await store.add(sql, webhook, starts)
            elif not _is_repeat(webhook, request.request_id) or webhook.url != request.url:
                raise invalid(f"there is a webhook named {request.name} already")
            progress = (await store.all_progress(sql))[webhook.id]
        return api.AddWebhookResponse(
            webhook=_told(webhook, progress), secret=self._shown(webhook.secret)
        )

    async def list(
        self, request: api.ListWebhooksRequest, client: Client
    ) -> api.ListWebhooksResponse:
        found, progress = await store.all_webhooks(self._db), await store.all_progress(self._db)
        return api.ListWebhooksResponse(webhooks=[_told(one, progress[one.id]) for one in found])

    async def remove(
        self, request: api.RemoveWebhookRequest, client: Client
    ) -> api.RemoveWebhookResponse:
        if not await store.remove(self._db, request.name):
            raise _no_such_webhook(request.name)
        return api.RemoveWebhookResponse()

    async def rotate(
        self, request: api.RotateWebhookSecretRequest, client: Client
    ) -> api.RotateWebhookSecretResponse:
        if request.overlap_hours > model.MAX_OVERLAP_HOURS:
            raise invalid(f"overlap_hours may be at most {model.MAX_OVERLAP_HOURS}")
        async with self._db.transaction() as sql:
            webhook = _named(await store.lock_all(sql), request.name)
            secret = webhook.secret
            if not _is_repeat(webhook, request.request_id):
                secret, overlap = self._new_secret(), timedelta(hours=request.overlap_hours)
                await store.rotate(sql, webhook.id, secret, request.request_id, overlap)
        return api.RotateWebhookSecretResponse(secret=self._shown(secret))

    async def move(
        self, request: api.MoveWebhookRequest, client: Client
    ) -> api.MoveWebhookResponse:
        webhook, log = _named(await store.all_webhooks(self._db), request.name), log_of(request.log)
        if not await store.move(self._db, webhook.id, log, await self._start(log, request.after)):
            raise invalid(f"that webhook does not follow `{log}`")
        progress = await store.all_progress(self._db)
        return api.MoveWebhookResponse(webhook=_told(webhook, progress[webhook.id]))

    async def _start(self, log: Log, after: str) -> Progress:
        """Reading it refuses a cursor that the log lacks."""
        page = await self._pages.read(log, after, limit=1)
        cursor = page.cursor if after == NOW else after
        return model.advanced(Progress(), cursor, page.events, page.behind)

    def _new_secret(self) -> bytes:
        return self._vault.encrypt(secrets.token_bytes(_SECRET_BYTES))

    def _shown(self, stored: bytes) -> str:
        if (secret := self._vault.decrypt(stored)) is None:
            raise ApiError("REQUEST_ID_REUSED", "that request's secret can no longer be read")
        return as_shown(secret)


def _is_repeat(webhook: Webhook, request_id: str) -> bool:
    return bool(request_id) and webhook.request_id == request_id


def _named(webhooks: Sequence[Webhook], name: str) -> Webhook:
    for webhook in webhooks:
        if webhook.name == name:
            return webhook
    raise _no_such_webhook(name)


def _no_such_webhook(name: str) -> ApiError:
    return ApiError("NO_SUCH_WEBHOOK", f"no webhook is named {name!r}")


def _told(webhook: Webhook, progress: Mapping[Log, Progress]) -> api.Webhook:
    until = webhook.old_secret_until
    return api.Webhook(
        name=webhook.name,
        url=webhook.url,
        batch=webhook.batch,
        created_at_ms=floor_ms(webhook.created_at),
        old_secret_until_ms=floor_ms(until) if until else 0,
        logs=[
            api.WebhookProgress(log=LOG_NUMBERS[log], **asdict(at)) for log, at in progress.items()
        ],
    )
