"""Short-lived signed access tokens. Any gateway checks one without asking anybody."""

import hashlib
import hmac
import time
from collections.abc import Sequence
from functools import lru_cache

import jwt

from cardclash_gateway.edge.clients import Identity
from cardclash_gateway.identity.model import token_invalid
from cardclash_runtime.errors import ApiError

_ALGORITHM = "HS256"
_MAX_TOKEN_CHARS = 2048
_REMEMBERED = 20_000


class Tokens:
    def __init__(self, keys: Sequence[str], life_s: int, admin_keys: Sequence[str] = ()) -> None:
        """The first key signs and all of them verify, so that keys can be rotated."""
        self._keys = {hashlib.sha256(f"id:{key}".encode()).hexdigest()[:12]: key for key in keys}
        self.life_s = life_s
        self._admin_keys = [key.encode() for key in admin_keys]
        self._read = lru_cache(maxsize=_REMEMBERED)(self._verify)

    def issue(self, identity: Identity) -> str:
        key_id, key = next(iter(self._keys.items()))
        claims = {
            "sub": identity.player_id,
            "sid": identity.session_id,
            "name": identity.name,
            "exp": int(time.time()) + self.life_s + 1,
        }
        return jwt.encode(claims, key, _ALGORITHM, headers={"kid": key_id})

    def is_admin_key(self, authorization: str) -> bool:
        scheme, _, token = authorization.strip().partition(" ")
        offered = token.strip().encode(errors="replace")
        is_key = any(hmac.compare_digest(offered, key) for key in self._admin_keys)
        return is_key and scheme.lower() == "bearer"

    def identify(self, authorization: str) -> Identity:
        scheme, _, token = authorization.strip().partition(" ")
        if scheme.lower() != "bearer" or not token:
            raise ApiError("TOKEN_MISSING", "send the header `authorization: Bearer ACCESS_TOKEN`")
        if len(token) > _MAX_TOKEN_CHARS or not token.isascii():
            raise token_invalid()
        identity, expires_at_s = self._read(token.strip())
        if time.time() >= expires_at_s:
            raise ApiError("TOKEN_EXPIRED", "the access token has expired; call Refresh")
        return identity

    async def forget(self) -> None:
        """Left in place, the tokens of players who have gone keep their streams' pages in use."""
        self._read.cache_clear()

    def _verify(self, token: str) -> tuple[Identity, int]:
        try:
            key = self._keys[jwt.get_unverified_header(token)["kid"]]
            claims = jwt.decode(token, key, [_ALGORITHM], options={"verify_exp": False})
            return Identity(claims["sub"], claims["sid"], claims["name"]), claims["exp"]
        except (jwt.InvalidTokenError, KeyError):
            raise token_invalid() from None
