"""Makes, lists and revokes API keys."""

from contextlib import suppress

from cardclash_gateway import metrics
from cardclash_gateway.edge.clients import Client
from cardclash_gateway.keys import model, store
from cardclash_gateway.keys.model import ApiKey, Scope
from cardclash_proto.bus.v1.calls_pb2 import ListSetAside
from cardclash_proto.bus.v1.orders_pb2 import GetKeyUsage, KeyUsage
from cardclash_proto.v1 import keys_pb2 as api
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError, UnavailableError, invalid
from cardclash_runtime.ids import new_id, unix_ms
from cardclash_runtime.paging import Page

_SCOPES = {api.Scope.Value(f"SCOPE_{scope.name}"): scope for scope in Scope}


def _shown(key: ApiKey) -> api.ApiKey:
    return api.ApiKey(
        id=key.id,
        name=key.terms.name,
        scopes=[number for number, scope in _SCOPES.items() if scope in key.terms.scopes],
        daily_coins=key.terms.daily_coins,
        created_at_ms=unix_ms(key.created_at),
        expires_at_ms=unix_ms(key.terms.expires_at),
        revoked_at_ms=unix_ms(key.revoked_at) if key.revoked_at else 0,
        is_live=key.is_live,
    )


class Keys:
    def __init__(self, db: Database, bus: Bus, secret: str) -> None:
        self._db = db
        self._bus = bus
        self._secret = secret

    async def create(self, request: api.CreateKeyRequest, client: Client) -> api.CreateKeyResponse:
        if not _SCOPES.keys() >= set(request.scopes):
            raise invalid("scopes has one that this server does not know")
        token = model.new_token(self._secret, request.request_id, request.SerializeToString())
        digest = model.digest_of(token)
        async with self._db.transaction() as sql:
            now = await store.lock(sql)
            if earlier := await store.by_digest(sql, digest):
                return api.CreateKeyResponse(key=_shown(earlier), token=token)
            terms = model.new_terms(
                request.name,
                [_SCOPES[number] for number in request.scopes],
                request.daily_coins if request.HasField("daily_coins") else None,
                request.expires_at_ms if request.HasField("expires_at_ms") else None,
                now,
            )
            model.check_room(terms.name, (await store.unrevoked(sql)).values())
            key = await store.add(sql, new_id(), digest, terms)
        metrics.ACCESS_CHANGES.labels("key").inc()
        return api.CreateKeyResponse(key=_shown(key), token=token)

    async def list(self, request: api.ListKeysRequest, client: Client) -> api.ListKeysResponse:
        page = Page(request)
        keys, token = page.cut(await store.newest(self._db, page), lambda key: (0, key.id))
        answer = api.ListKeysResponse(keys=map(_shown, keys), next_page_token=token)
        # An operator who looks for the key to revoke must not depend on the wallet.
        with suppress(UnavailableError):
            wanted = GetKeyUsage(key_ids=[key.id for key in keys])
            usage = await self._bus.call("wallet", wanted, KeyUsage, carrier=ListSetAside)
            for key in answer.keys:
                key.credited_today = usage.credited[key.id]
                key.debited_today = usage.debited[key.id]
        return answer

    async def revoke(self, request: api.RevokeKeyRequest, client: Client) -> api.RevokeKeyResponse:
        if (key := await store.revoke(self._db, request.name)) is None:
            raise ApiError("NO_SUCH_KEY", "no API key has that name")
        return api.RevokeKeyResponse(key=_shown(key))
