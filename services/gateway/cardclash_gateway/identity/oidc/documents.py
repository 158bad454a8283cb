"""Reads the provider's discovery document and its keys. Nothing in either is taken on trust."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import jwt

from cardclash_gateway.settings import is_provider_url

MAX_KEYS = 50
_MIN_RSA_BITS = 2048
# By a key's type and curve. None has a shared secret, with which a public key could sign.
_ALGORITHMS_OF = {
    ("RSA", None): ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512"),
    ("EC", "P-256"): ("ES256",),
    ("EC", "P-384"): ("ES384",),
    ("EC", "P-521"): ("ES512",),
    ("OKP", "Ed25519"): ("EdDSA",),
}
ALGORITHMS = tuple(name for names in _ALGORITHMS_OF.values() for name in names)
_PUBLIC_PARTS = ("kty", "crv", "n", "e", "x", "y")


class ProviderError(Exception):
    """The provider is away, or has answered with something that is of no use."""


@dataclass(frozen=True, slots=True)
class Endpoints:
    authorization: str
    token: str
    keys: str


@dataclass(frozen=True, slots=True)
class Key:
    id: str | None
    algorithms: tuple[str, ...]
    public: Any


def discovery_url(issuer: str) -> str:
    return issuer.removesuffix("/") + "/.well-known/openid-configuration"


def read_endpoints(data: bytes, issuer: str) -> Endpoints:
    document = _json_object(data, "the discovery document")
    if (named := document.get("issuer")) != issuer:
        raise ProviderError(f"the discovery document names another issuer, {named!a:.200}")

    def url(field: str) -> str:
        found = document.get(field)
        if not isinstance(found, str) or not is_provider_url(found):
            raise ProviderError(f"the discovery document's {field} is not an https URL")
        if issuer.startswith("https:") and not found.startswith("https:"):
            raise ProviderError(f"the discovery document's {field} has no TLS")
        return found

    return Endpoints(url("authorization_endpoint"), url("token_endpoint"), url("jwks_uri"))


def read_keys(data: bytes) -> tuple[Key, ...]:
    """Leaves out those that are for encryption, weak, broken, or of an unknown kind."""
    listed = _json_object(data, "the key set").get("keys")
    if not isinstance(listed, list) or len(listed) > MAX_KEYS:
        raise ProviderError(f"the key set must be a list of at most {MAX_KEYS} keys")
    if keys := tuple(filter(None, map(_signing_key, listed))):
        return keys
    raise ProviderError("the key set has no signing key that can be used")


def _signing_key(jwk: Any) -> Key | None:
    if not isinstance(jwk, dict) or jwk.get("use", "sig") != "sig":
        return None
    with suppress(jwt.PyJWTError, KeyError, TypeError, ValueError):
        possible = _ALGORITHMS_OF[jwk["kty"], jwk.get("crv")]
        algorithms = tuple(name for name in possible if jwk.get("alg", name) == name)
        public = jwt.PyJWK({part: jwk[part] for part in _PUBLIC_PARTS if part in jwk}).key
        if algorithms and (jwk["kty"] != "RSA" or public.key_size >= _MIN_RSA_BITS):
            return Key(jwk.get("kid"), algorithms, public)
    return None


def _json_object(data: bytes, what: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(document := json.loads(data), dict):
            return document
    raise ProviderError(f"{what} is not a JSON object")
