"""C2SP signed notes, with Ed25519 keys."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple, Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from cardclash_seal.encoding import check_text, from_base64, to_base64
from cardclash_seal.errors import MalformedError, SignatureError, UnknownKeyError

# Room for 16 post-quantum cosignatures, as the standard asks.
MAX_NOTE_CHARS = 128_000
MAX_SIGNATURES = 100
MAX_KEYS = 1000
_MAX_KEY_CHARS = 400
_ED25519 = b"\x01"
_ID_BYTES = 4


@dataclass(frozen=True)
class VerifierKey:
    name: str
    public: bytes

    @cached_property
    def id(self) -> bytes:
        return sha256(f"{self.name}\n".encode() + _ED25519 + self.public).digest()[:_ID_BYTES]

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{to_base64(_ED25519 + self.public)}"

    @classmethod
    def parse(cls, text: str) -> Self:
        check_text(text, "a key", _MAX_KEY_CHARS)
        if not (parts := re.fullmatch(r"([^\s+]+)\+([0-9a-f]{8})\+(\S+)", text)):
            raise MalformedError("a key is written NAME+ID+BASE64")
        data = from_base64(parts[3], "a key")
        if len(data) != 33 or not data.startswith(_ED25519):
            raise MalformedError("a key is not an Ed25519 key")
        key = cls(parts[1], data[1:])
        if key.id.hex() != parts[2]:
            raise MalformedError("a key's id is not that of its name and bytes")
        return key


def parse_keys(text: str) -> list[VerifierKey]:
    """One a line. Blank lines, CR and a byte order mark make no difference."""
    if len(text) > MAX_KEYS * _MAX_KEY_CHARS or len(text.split()) > MAX_KEYS:
        raise MalformedError(f"a list may have at most {MAX_KEYS:,} keys")
    return [VerifierKey.parse(word) for word in text.removeprefix("\ufeff").split()]


class Signature(NamedTuple):
    name: str
    key_id: bytes
    data: bytes

    def claims(self, key: VerifierKey) -> bool:
        return (self.name, self.key_id) == (key.name, key.id)


class Signer:
    def __init__(self, name: str, seed: bytes) -> None:
        self._private = Ed25519PrivateKey.from_private_bytes(seed)
        self.key = VerifierKey(name, self._private.public_key().public_bytes_raw())

    @classmethod
    def from_secret(cls, name: str, secret: str) -> Self:
        return cls(name, sha256(f"{name}\n{secret}".encode()).digest())

    def sign(self, text: str) -> Signature:
        return Signature(self.key.name, self.key.id, self._private.sign(text.encode()))


@dataclass(frozen=True)
class Note:
    text: str
    signatures: tuple[Signature, ...]

    def __str__(self) -> str:
        lines = (f"— {s.name} {to_base64(s.key_id + s.data)}\n" for s in self.signatures)
        return f"{self.text}\n{''.join(lines)}"

    @classmethod
    def parse(cls, note: str) -> Self:
        """Believe nothing in it before `verify`."""
        check_text(note, "a note", MAX_NOTE_CHARS)
        text, gap, rest = note.rpartition("\n\n")
        *lines, unfinished = rest.split("\n")
        if not gap or unfinished or not 0 < len(lines) <= MAX_SIGNATURES:
            raise MalformedError(
                f"a note is text, an empty line, and 1 to {MAX_SIGNATURES} lines of signatures"
            )
        return cls(f"{text}\n", tuple(map(_signature, lines)))

    def verify(self, keys: Iterable[VerifierKey]) -> list[VerifierKey]:
        """Those of `keys` that have signed: at least one. Other signatures are ignored."""
        claimed = [(key, s) for key in keys for s in self.signatures if s.claims(key)]
        if not claimed:
            raise UnknownKeyError("no trusted key has signed it")
        for key, signature in claimed:
            public = Ed25519PublicKey.from_public_bytes(key.public)
            try:
                public.verify(signature.data, self.text.encode())
            except InvalidSignature:
                raise SignatureError(f"the signature of {key} does not hold") from None
        return list(dict.fromkeys(key for key, _ in claimed))


def _signature(line: str) -> Signature:
    parts = re.fullmatch(r"— ([^\s+]+) (\S+)", line)
    if not parts or len(data := from_base64(parts[2], "a signature")) <= _ID_BYTES:
        raise MalformedError("a signature is written — NAME BASE64")
    return Signature(parts[1], data[:_ID_BYTES], data[_ID_BYTES:])
