"""Opens and refreshes sessions. Every way of signing in ends here."""

import secrets
from datetime import timedelta
from typing import Literal, TypeAlias

from cardclash_gateway import metrics
from cardclash_gateway.edge.clients import Identity
from cardclash_gateway.identity import model, store
from cardclash_gateway.identity.model import Account, Session
from cardclash_gateway.identity.sessions import store as session_store
from cardclash_gateway.identity.tokens import Tokens
from cardclash_proto.v1 import account_pb2 as api
from cardclash_proto.v1.common_pb2 import Player
from cardclash_runtime.database.connections import Database
from cardclash_runtime.ids import new_id, unix_ms

Method: TypeAlias = Literal["guest", "password", "id_token", "portal"]


def profile_of(account: Account) -> api.Profile:
    return api.Profile(
        player=Player(id=account.id, name=account.name),
        username=account.username,
        created_at_ms=unix_ms(account.created_at),
        linked=account.link is not None,
    )


class Sessions:
    def __init__(self, db: Database, tokens: Tokens, life_days: int) -> None:
        self._db = db
        self._tokens = tokens
        self._life = timedelta(days=life_days)

    async def open(self, account: Account, method: Method, user_agent: str = "") -> api.Session:
        session, refresh_token = Session(new_id(), account), secrets.token_urlsafe(32)
        digest = model.refresh_digest(refresh_token)
        if not await session_store.open_session(self._db, session, digest, self._life, user_agent):
            latest = await store.account_by_id(self._db, account.id)
            if latest and not latest.suspended_at and latest.credentials != account.credentials:
                raise model.wrong_credentials()
            raise model.suspended(await store.suspension_end(self._db, account.id))
        metrics.SIGN_INS.labels(method).inc()
        return self._with_tokens(session, refresh_token)

    async def refresh(self, refresh_token: str) -> api.Session:
        digest = model.refresh_digest(refresh_token)
        if (session := await session_store.extend_session(self._db, digest, self._life)) is None:
            raise model.token_invalid()
        account = session.account
        until = await store.suspension_end(self._db, account.id) if account.suspended_at else None
        model.check_refresh(session, until)
        # The token stays the same: if it changed, a lost reply would lock a guest out for good.
        return self._with_tokens(session, refresh_token)

    def _with_tokens(self, session: Session, refresh_token: str) -> api.Session:
        account = session.account
        return api.Session(
            access_token=self._tokens.issue(Identity(account.id, session.id, account.name)),
            expires_in_s=self._tokens.life_s,
            refresh_token=refresh_token,
            profile=profile_of(account),
        )
