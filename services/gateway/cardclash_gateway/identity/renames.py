"""The names of players who have lately been renamed, whose access tokens have the old ones."""

import time
from datetime import timedelta

from cardclash_gateway.edge.clients import Identity
from cardclash_gateway.identity import store
from cardclash_runtime.database.connections import Database
from cardclash_runtime.database.session import STATEMENT_TIMEOUT_S

POLL_S = 2.0


class Renames:
    def __init__(self, db: Database, token_life_s: int) -> None:
        self._db = db
        self._remember_s = 2 * token_life_s
        self._names: dict[str, tuple[str, float]] = {}  # with the time at which it was learnt
        self._polled_at_s = time.monotonic() - self._remember_s

    def name_of(self, identity: Identity) -> str:
        return self._names.get(identity.player_id, (identity.name,))[0]

    def learn(self, player_id: str, name: str) -> None:
        self._names[player_id] = name, time.monotonic()

    async def poll(self) -> None:
        now_s = time.monotonic()
        # A rename may commit some statements' time-outs after the time that it records.
        period = timedelta(seconds=now_s - self._polled_at_s + 2 * STATEMENT_TIMEOUT_S)
        found = await store.renamed_within(self._db, period)
        known = {player_id: (name, now_s) for player_id, name in found.items()}
        for player_id, (name, at_s) in self._names.items():
            if at_s > now_s or (player_id not in known and now_s - at_s < self._remember_s):
                known[player_id] = name, at_s
        self._names, self._polled_at_s = known, now_s
