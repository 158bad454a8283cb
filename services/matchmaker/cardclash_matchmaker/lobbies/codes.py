"""Lobby codes."""

import secrets
import unicodedata

# Of each group that looks alike (0 O Q D, 1 I L, 2 Z, 5 S, 6 G, 8 B, U V) at most one is here.
ALPHABET = "ABCDEFGHJKMNPRSTUWXYZ3479"
LENGTH = 6


def new_code() -> str:
    return "".join(secrets.choice(ALPHABET) for _ in range(LENGTH))


def read_code(typed: str) -> str:
    """The code in what was typed or pasted, which may be a whole link."""
    last_part = typed.split("?")[0].split("#")[0].strip().rstrip("/").rpartition("/")[2]
    return "".join(c for c in unicodedata.normalize("NFKC", last_part).upper() if c.isalnum())
