"""The rules for an ID token. PyJWT reads it and checks its signature."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import jwt

from cardclash_gateway.identity.model import MAX_SUBJECT_CHARS, Link, is_subject
from cardclash_gateway.identity.oidc.documents import ALGORITHMS, Key
from cardclash_runtime.errors import ApiError

CLOCKS_DISAGREE_S = 60
_NAME_CLAIMS = ("name", "preferred_username", "nickname")
# A provider signs these with the same keys, and may give them the same audience.
_OTHER_TYPES = ("at+jwt", "logout+jwt", "secevent+jwt")
_LATEST_S = 10**11

Cause: TypeAlias = Literal[
    "format", "algorithm", "issuer", "audience", "time", "subject", "key", "signature"
]


class IdTokenError(ApiError):
    def __init__(self, cause: Cause, fault: str, retry_after_s: float = 0) -> None:
        super().__init__("ID_TOKEN_INVALID", f"the ID token {fault}", retry_after_s)
        self.cause = cause
        self.fault = fault


@dataclass(frozen=True, slots=True)
class IdToken:
    """What a token claims. Believe it only once `check_signature` has passed."""

    text: str = field(repr=False)
    algorithm: str
    key_id: str | None
    link: Link
    names: tuple[str, ...]  # the most suitable first


def read(text: str, issuer: str, client_id: str, now_s: float) -> IdToken:
    """Checks all but the signature, so that no token meant for others makes us fetch keys."""
    try:
        parts = jwt.decode_complete(text, options={"verify_signature": False})
    except (jwt.InvalidTokenError, ValueError, RecursionError):
        raise IdTokenError("format", "is not a signed JWT") from None
    header, claims = parts["header"], parts["payload"]
    if (algorithm := header.get("alg")) not in ALGORITHMS:
        accepted = ", ".join(ALGORITHMS)
        raise IdTokenError("algorithm", f"has the algorithm {algorithm!a:.20}; use {accepted}")
    if str(header.get("typ")).lower().endswith(_OTHER_TYPES) or "events" in claims:
        raise IdTokenError("format", "is another type of token, such as an access token")
    if claims.get("iss") != issuer:
        raise IdTokenError("issuer", f"has the issuer {claims.get('iss')!a:.200}, not {issuer!a}")
    _check_audience(claims, client_id)
    _check_times(claims, now_s)
    subject = claims.get("sub")
    if not (isinstance(subject, str) and is_subject(subject)):
        fault = f"needs a subject of 1 to {MAX_SUBJECT_CHARS} printable characters"
        raise IdTokenError("subject", fault)
    names = tuple(name for claim in _NAME_CLAIMS if isinstance(name := claims.get(claim), str))
    return IdToken(text, algorithm, header.get("kid"), Link(issuer, subject), names)


def check_signature(token: IdToken, keys: Iterable[Key]) -> None:
    named = [key for key in keys if token.key_id in (None, key.id)]
    if not named:
        unknown = f"{token.key_id!a:.100}"
        raise IdTokenError("key", f"names a key that the provider does not list, {unknown}")
    fitting = [key for key in named if token.algorithm in key.algorithms]
    if not fitting:
        raise IdTokenError("algorithm", f"has the algorithm {token.algorithm}, unlike its key")
    for key in fitting:
        with suppress(jwt.PyJWTError):
            jwt.PyJWS().decode(token.text, key.public, [token.algorithm])
            return
    raise IdTokenError("signature", "has a signature that the provider's key did not make")


def _check_audience(claims: Mapping[str, Any], client_id: str) -> None:
    audience = claims.get("aud")
    audiences = audience if isinstance(audience, list) else [audience]
    if client_id not in audiences:
        raise IdTokenError("audience", f"has the audience {audience!a:.200}, not {client_id!a}")
    if len(audiences) > 1 and claims.get("azp", client_id) != client_id:
        raise IdTokenError("audience", "has several audiences, and was issued to another (azp)")


def _check_times(claims: Mapping[str, Any], now_s: float) -> None:
    def time_s(claim: str) -> float:
        value = claims.get(claim)
        # Written so that NaN fails too.
        if not (isinstance(value, int | float) and 0 <= value < _LATEST_S):
            raise IdTokenError("time", f"has no valid time in {claim}")
        return value

    if (late_s := now_s - time_s("exp")) > CLOCKS_DISAGREE_S:
        raise IdTokenError("time", f"expired {late_s:.0f} s ago")
    for claim in ("iat", "nbf") if "nbf" in claims else ("iat",):
        if (early_s := time_s(claim) - now_s) > CLOCKS_DISAGREE_S:
            raise IdTokenError(
                "time", f"is not valid yet: {claim} is {early_s:.0f} s in the future"
            )
