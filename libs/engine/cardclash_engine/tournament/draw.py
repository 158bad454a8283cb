"""The draw and the lots. This is a wire format: see docs/auditors/tournaments.md.

One fingerprint commits to two secrets. The draw seed is shown at the start, so that anyone can
check the bracket. The seed that it came from decides lots and is shown only at the end: a player
who could foresee a lot would know whether to play for a drawn match.
"""

import hmac
from collections.abc import Sequence

from cardclash_engine.randomness import RandomStream, derive_key, fingerprint
from cardclash_engine.tournament.events import NOBODY, Entry


def draw_seed_of(seed: bytes) -> bytes:
    return hmac.digest(seed, b"draw", "sha256")


def commitment(seed: bytes) -> bytes:
    """The fingerprint that is public from the moment that the tournament is made."""
    return fingerprint(draw_seed_of(seed))


def first_round(draw_seed: bytes, entries: Sequence[Entry]) -> tuple[str, ...]:
    """Two slots for each pairing. The byes are spread evenly, and never meet each other."""
    order = iter(_stream(draw_seed, entries, "draw").shuffled([e.player_id for e in entries]))
    pairings = 1 << ((len(entries) - 1).bit_length() - 1)
    byes = 2 * pairings - len(entries)
    slots: list[str] = []
    for number in range(pairings):
        is_bye = (number + 1) * byes // pairings > number * byes // pairings
        slots += next(order), NOBODY if is_bye else next(order)
    return tuple(slots)


def lot(seed: bytes, entries: Sequence[Entry], pairing: int) -> int:
    """The seat that goes on from a pairing that play has not decided."""
    return _stream(seed, entries, f"lot/{pairing}").below(2)


def _stream(secret: bytes, entries: Sequence[Entry], label: str) -> RandomStream:
    return RandomStream(derive_key(secret, (entry.entropy for entry in entries)), label)
