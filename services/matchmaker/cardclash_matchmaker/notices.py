"""Updates for players' streams, which go out if their transaction commits."""

from collections.abc import Iterable

from cardclash_proto.bus.v1.events_pb2 import Notice, Notices
from cardclash_proto.v1.play_pb2 import Change, Update
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.outbox import Transaction
from cardclash_runtime.ids import now_ms


def tell(tx: Transaction, updates: Iterable[tuple[str, Update]]) -> None:
    at_ms = now_ms()
    notices = [Notice(player_id=id, update=update, at_ms=at_ms) for id, update in updates]
    if notices:
        tx.announce(subjects.MATCHMAKER_NOTICES, Notices(notices=notices))


def tell_changed(tx: Transaction, player_id: str, what: Change.ValueType) -> None:
    """For the player's other devices."""
    tell(tx, [(player_id, Update(changed=what))])
