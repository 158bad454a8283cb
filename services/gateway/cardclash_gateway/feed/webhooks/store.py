"""Webhooks, their leases and their cursors."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, fields
from datetime import timedelta

from sqlalchemy import Interval, bindparam, case, delete, func, insert, or_, select, text, update

from cardclash_gateway.feed.webhooks.model import Progress, Webhook
from cardclash_gateway.tables import webhook_cursors as cursors
from cardclash_gateway.tables import webhooks
from cardclash_runtime.database.connections import Connection, Sql
from cardclash_runtime.database.statements import ID, Precompiled
from cardclash_seal.checkpoints import Log

_WEBHOOK = [webhooks.c[field.name] for field in fields(Webhook)]
_PROGRESS = [cursors.c[field.name] for field in fields(Progress)]
_ID, _ME = bindparam("webhook", type_=ID), bindparam("me", type_=ID)
_CURSOR = (cursors.c.webhook_id == _ID) & (cursors.c.log == bindparam("of_log"))

_LOCK = text(f"LOCK {webhooks.fullname} IN SHARE ROW EXCLUSIVE MODE")
_ALL = select(*_WEBHOOK).order_by(webhooks.c.name)
_ALL_PROGRESS = select(cursors.c.webhook_id, cursors.c.log, *_PROGRESS).order_by(cursors.c.log)
_REMOVE = delete(webhooks).where(webhooks.c.name == bindparam("name")).returning(webhooks.c.id)
_OVERLAP = bindparam("overlap", type_=Interval)
_ROTATE = (
    update(webhooks)
    .where(webhooks.c.id == _ID)
    .values(old_secret=webhooks.c.secret, old_secret_until=func.now() + _OVERLAP)
)
_SET_PROGRESS = update(cursors).where(_CURSOR).returning(cursors.c.log)

_LEASE = bindparam("lease", type_=Interval)
_claimable = (
    select(webhooks.c.id)
    .where(
        or_(
            webhooks.c.sender.is_(None),
            webhooks.c.sender == _ME,
            # Either way, or a database clock that is set back would prolong a dead gateway's lease.
            ~webhooks.c.leased_at.between(func.now() - _LEASE, func.now() + _LEASE),
        )
    )
    .with_for_update(skip_locked=True, key_share=True)
)
_overlaps = webhooks.c.old_secret_until > func.now()
_logs = select(func.array_agg(cursors.c.log)).where(cursors.c.webhook_id == webhooks.c.id)
_CLAIM = Precompiled(
    update(webhooks)
    .where(webhooks.c.id.in_(_claimable))
    .values(
        sender=_ME,
        leased_at=func.now(),
        old_secret=case((_overlaps, webhooks.c.old_secret)),
        old_secret_until=case((_overlaps, webhooks.c.old_secret_until)),
    )
    .returning(_logs.scalar_subquery().label("logs"), *_WEBHOOK)
)
_RELEASE = update(webhooks).where(webhooks.c.sender == _ME).values(sender=None, leased_at=None)
_REENCRYPT = update(webhooks).where(webhooks.c.id == _ID, webhooks.c.secret == bindparam("was"))
_IS_MINE = select(webhooks.c.id).where(webhooks.c.id == _ID, webhooks.c.sender == _ME).exists()
_TAKE = update(cursors).where(_CURSOR, _IS_MINE).returning(*_PROGRESS)
_SAVE = _SET_PROGRESS.where(cursors.c.follower == bindparam("as_follower", type_=ID))


async def lock_all(sql: Connection) -> list[Webhook]:
    await sql.execute(_LOCK)
    return await all_webhooks(sql)


async def all_webhooks(sql: Sql) -> list[Webhook]:
    return [Webhook(*row) for row in await sql.fetch(_ALL)]


async def all_progress(sql: Sql) -> Mapping[str, Mapping[Log, Progress]]:
    """By the webhook's id."""
    found: dict[str, dict[Log, Progress]] = defaultdict(dict)
    for webhook_id, log, *progress in await sql.fetch(_ALL_PROGRESS):
        found[webhook_id][Log(log)] = Progress(*progress)
    return found


async def add(sql: Connection, webhook: Webhook, starts: Mapping[Log, Progress]) -> None:
    await sql.execute(insert(webhooks), **asdict(webhook))
    for log, start in starts.items():
        await sql.execute(insert(cursors), webhook_id=webhook.id, log=log.value, **asdict(start))


async def remove(sql: Sql, name: str) -> bool:
    return bool(await sql.fetch(_REMOVE, name=name))


async def rotate(
    sql: Sql, webhook_id: str, secret: bytes, request_id: str, overlap: timedelta
) -> None:
    await sql.execute(
        _ROTATE, webhook=webhook_id, secret=secret, request_id=request_id, overlap=overlap
    )


async def move(sql: Sql, webhook_id: str, log: Log, to: Progress) -> bool:
    """False if the webhook does not follow that log."""
    binds = {"webhook": webhook_id, "of_log": log.value, "follower": None}
    return bool(await sql.fetch(_SET_PROGRESS, **binds, **asdict(to)))


async def claim(sql: Sql, gateway_id: str, lease_s: float) -> list[tuple[Webhook, list[Log]]]:
    """Renews this gateway's leases, and takes those that are free or have lapsed."""
    rows = await sql.fetch(_CLAIM, me=gateway_id, lease=timedelta(seconds=lease_s))
    return [(Webhook(*webhook), [Log(log) for log in logs]) for logs, *webhook in rows]


async def release(sql: Sql, gateway_id: str) -> None:
    await sql.execute(_RELEASE, me=gateway_id)


async def reencrypt(sql: Sql, webhook: Webhook, secret: bytes | None, old: bytes | None) -> None:
    """Unless the secret has been rotated meanwhile."""
    await sql.execute(
        _REENCRYPT, webhook=webhook.id, was=webhook.secret, secret=secret, old_secret=old
    )


async def take_cursor(
    sql: Sql, webhook_id: str, log: Log, gateway_id: str, follower: str
) -> Progress | None:
    """From now on only `follower` can save it. None if the lease is another gateway's."""
    row = await sql.fetch_one(
        _TAKE, webhook=webhook_id, of_log=log.value, me=gateway_id, follower=follower
    )
    return Progress(*row) if row else None


async def save_cursor(sql: Sql, webhook_id: str, log: Log, follower: str, at: Progress) -> bool:
    """False if it has been moved, removed or taken."""
    binds = {"webhook": webhook_id, "of_log": log.value, "as_follower": follower}
    return bool(await sql.fetch(_SAVE, **binds, **asdict(at)))
