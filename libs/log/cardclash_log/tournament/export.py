"""A tournament's lines in an export. `cardclash_log.export` reads them."""

from collections.abc import Sequence
from contextlib import suppress

from cardclash_engine.tournament.draw import commitment
from cardclash_log.codec import UnreadableEventError
from cardclash_log.export import chained_lines
from cardclash_log.payments import Ledger
from cardclash_log.readable import Json, readable
from cardclash_log.tournament import codec


def tournament_lines(
    tournament_id: str,
    events: Sequence[bytes],
    ledger: Ledger | None = None,
    recorded_head: bytes = b"",
    *,
    has_all_matches: bool = True,
) -> str:
    """They go before those of its matches. A damaged record is written as it stands."""
    shown: list[Json] = [{} for _ in events]
    for seq, stored in enumerate(events):
        with suppress(UnreadableEventError):
            shown[seq] = readable(codec.parse(stored))
    seed = bytes.fromhex(shown[0].get("created", {}).get("seed", "")) if shown else b""
    header: Json = {
        "type": "tournament",
        "tournament_id": tournament_id,
        "fingerprint": commitment(seed).hex(),
    }
    more = {"all_matches": has_all_matches}
    return chained_lines(header, events, shown, recorded_head, ledger, more)


def calls_in(events: Sequence[bytes]) -> dict[str, int]:
    """When each match was called, by its id, as far as the record can be read."""
    calls = {}
    for stored in events:
        with suppress(UnreadableEventError):
            if (event := codec.parse(stored)).HasField("match_called"):
                calls[event.match_called.match_id] = event.at_ms
    return calls
