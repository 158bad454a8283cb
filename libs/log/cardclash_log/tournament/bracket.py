"""A bracket, as the API gives it, in words."""

from collections.abc import Mapping

from cardclash_proto.v1 import tournaments_pb2 as api

_LAST_ROUNDS = ("Final", "Semi-finals", "Quarter-finals")
_HOW = {api.TIE_DECISION_FORFEIT: " by forfeit", api.TIE_DECISION_LOT: " by lot"}


def round_name(number: int, rounds: int) -> str:
    to_go = rounds - number
    return _LAST_ROUNDS[to_go] if to_go < len(_LAST_ROUNDS) else f"Round {number}"


def tie_in_words(tie: api.Tie, names: Mapping[str, str]) -> str:
    """`names` is by player id."""
    if tie.decision and not tie.winner_id:
        return "Nobody goes on"
    if tie.decision == api.TIE_DECISION_BYE:
        return f"{names[tie.winner_id]} has a bye"
    one, other = (names[player_id] if player_id else "?" for player_id in tie.player_ids)
    if not tie.winner_id:
        return f"{one} against {other}" + ", playing now" * bool(tie.live_match_id)
    winner, loser = (one, other) if tie.winner_id == tie.player_ids[0] else (other, one)
    replayed = f", after {len(tie.match_ids)} matches" * (len(tie.match_ids) > 1)
    return f"{winner} beats {loser}{_HOW.get(tie.decision, '')}{replayed}"
