"""Encrypts webhooks' secrets under the token keys, so that a database or a backup cannot sign."""

import hmac
from base64 import urlsafe_b64encode
from collections.abc import Sequence

from cryptography.fernet import Fernet, InvalidToken, MultiFernet


class Vault:
    def __init__(self, token_keys: Sequence[str]) -> None:
        derived = (hmac.digest(key.encode(), b"cardclash/webhooks", "sha256") for key in token_keys)
        keys = [Fernet(urlsafe_b64encode(key)) for key in derived]
        self._first, self._all = MultiFernet(keys[:1]), MultiFernet(keys)

    def encrypt(self, secret: bytes) -> bytes:
        return self._first.encrypt(secret)

    def decrypt(self, stored: bytes | None) -> bytes | None:
        """None if no key fits."""
        return _decrypt(self._all, stored)

    def renewed(self, stored: bytes | None) -> bytes | None:
        """Under the first key, so that the others can be retired. As it was if no key fits."""
        if _decrypt(self._first, stored) or not (secret := self.decrypt(stored)):
            return stored
        return self.encrypt(secret)


def _decrypt(keys: MultiFernet, stored: bytes | None) -> bytes | None:
    try:
        return keys.decrypt(stored or b"")
    except InvalidToken:
        return None
