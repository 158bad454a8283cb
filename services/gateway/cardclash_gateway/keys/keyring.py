"""Recognises the API key that a call brings."""

import math

from cardclash_gateway import metrics
from cardclash_gateway.edge.clients import KeyRights
from cardclash_gateway.keys import model, store
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError

REFRESH_S = 30


class Keyring:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._live_ids: dict[bytes, str] = {}

    def last_known_id(self, digest: bytes) -> str | None:
        """Chooses the limits that a call counts against, with no query. It admits nobody."""
        return self._live_ids.get(digest)

    async def rights_of(self, digest: bytes) -> KeyRights:
        """Read for every call, so that a revocation holds at once on every gateway."""
        try:
            key = model.require_live(await store.by_digest(self._db, digest))
        except ApiError as error:
            if error.reason != "UNAVAILABLE":
                self._live_ids.pop(digest, None)
            raise
        self._live_ids[digest] = key.id
        return KeyRights(key.id, key.terms.name, key.terms.scopes, key.terms.daily_coins, digest)

    async def refresh(self) -> None:
        keys = await store.unrevoked(self._db)
        self._live_ids = {digest: key.id for digest, key in keys.items() if key.is_live}
        expiries = (key.terms.expires_at.timestamp() for key in keys.values())
        metrics.KEY_EXPIRY.set(min(expiries, default=math.inf))
