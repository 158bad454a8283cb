"""Checks a finished match against all that one seat saw of it. See docs/players/fairness.md."""

from collections.abc import Sequence
from dataclasses import dataclass

from cardclash._internal.games import GAMES, Evidence
from cardclash.enums import Game
from cardclash.seals import Seal
from cardclash_engine.randomness import MAX_ENTROPY_BYTES, derive_key, fingerprint
from cardclash_proto.v1.match_pb2 import Proof

__all__ = ["Evidence", "Fairness", "check"]


@dataclass(frozen=True)
class Fairness:
    # What the server showed that its own proof contradicts.
    problems: tuple[str, ...]
    # False also when Ready arrived after the deal, which an honest server cannot help.
    entropy_in_key: bool
    dealt: bool
    # `Match.result` always sets it. `check` alone sees no receipt.
    seal: Seal | None = None

    @property
    def ok(self) -> bool:
        """Whether the server provably could not choose the cards, and its seal raised no alarm."""
        alarming = self.seal is not None and self.seal.alarming
        return not self.problems and (self.entropy_in_key or not self.dealt) and not alarming


def check(
    seen: Evidence, proof: Proof, log: Sequence[bytes] | None = None, *, game: Game | None = None
) -> Fairness:
    """`log` is for a game whose check needs it. Without `game`, that tells which game it is."""
    if game is None:
        game = next(name for name, one in GAMES.items() if one.needs_log == (log is not None))
    problems = sorted(seen.contradictions)
    if fingerprint(proof.seed) != seen.fingerprint:
        problems.append("the seed is not the one that the fingerprint promised")
    if any(len(entropy) > MAX_ENTROPY_BYTES for entropy in proof.entropy):
        problems.append("the proof has more entropy than a seat may send")
    elif seen.dealt:
        key = derive_key(proof.seed, proof.entropy)
        problems.extend(GAMES[game].problems(seen, key, proof, log or ()))
    in_key = bool(seen.entropy) and proof.entropy[seen.seat : seen.seat + 1] == [seen.entropy]
    return Fairness(tuple(problems), in_key, seen.dealt)
