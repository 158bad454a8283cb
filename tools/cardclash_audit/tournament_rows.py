"""Tournaments as the rows that commands print."""

from typing import Any

from cardclash_audit.typed_terms import interval_in_words
from cardclash_log.games import BY_API_GAME
from cardclash_log.review.times import iso
from cardclash_proto.v1 import tournaments_pb2 as api


def _word(name: str, prefix: str) -> str | None:
    word = name.removeprefix(prefix).lower()
    return None if word == "unspecified" else word


def _terms_row(terms: api.TournamentTerms) -> dict[str, Any]:
    game = BY_API_GAME[terms.format.game]
    return {
        "name": terms.name,
        "game": game.name,
        "mode": game.mode_titles[terms.format.mode].lower(),
        "fee": terms.format.fee,
        "size": terms.size,
        "split": list(terms.split),
        "house_coins": terms.house_coins,
    }


def tournament_row(one: api.Tournament) -> dict[str, Any]:
    return {
        "id": one.id,
        **_terms_row(one.terms),
        "state": _word(api.TournamentState.Name(one.state), "TOURNAMENT_STATE_"),
        "starts_at": iso(one.starts_at_ms),
        "ended_at": iso(one.ended_at_ms) if one.ended_at_ms else None,
        "entrants": one.entrants,
        "pool": one.pool,
        "settled": one.settled,
        "winner_id": one.winner.id or None,
        "call_off_reason": _word(api.CallOffReason.Name(one.call_off_reason), "CALL_OFF_REASON_"),
        "host_id": one.host.id or None,
        "repeat_id": one.repeat_id or None,
        "fingerprint": one.fingerprint.hex(),
    }


def entrant_row(entrant: api.Entrant) -> dict[str, Any]:
    return {
        "player_id": entrant.player.id,
        "name": entrant.player.name,
        "place": entrant.place or None,
        "prize": entrant.prize,
    }


def tie_row(tie: api.Tie) -> dict[str, Any]:
    return {
        "round": tie.round,
        "index": tie.index,
        "player_ids": [player_id or None for player_id in tie.player_ids],
        "winner_id": tie.winner_id or None,
        "decision": _word(api.TieDecision.Name(tie.decision), "TIE_DECISION_"),
        "match_ids": list(tie.match_ids),
        "live_match_id": tie.live_match_id or None,
    }


def repeat_row(repeat: api.TournamentRepeat) -> dict[str, Any]:
    return {
        "id": repeat.id,
        **_terms_row(repeat.terms),
        "every": interval_in_words(repeat.every_s),
        "next_starts_at": iso(repeat.next_starts_at_ms),
    }
