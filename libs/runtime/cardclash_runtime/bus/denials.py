"""What NATS has lately refused to let this service do.

It says so apart from the message, and drops the message or the subscription. It never says that a
permission is back, so a denial lasts until the attempts have gone unrefused for a while.
"""

from dataclasses import dataclass
from typing import NamedTuple

from cardclash_runtime.bus import subjects


class _Kind(NamedTuple):
    mark: str
    counts_after_s: float
    ends_after_s: float


# A reconnection or a reload makes NATS forget which calls are still to be answered.
_REPLY = _Kind(f'violation for publish to "{subjects.INBOXES}', 15, 10)
_PUBLISH = _Kind("violation for publish", 0, 10)
_SUBSCRIPTION = _Kind("violation for subscription", 0, 3)


@dataclass
class _Spell:
    message: str
    first_s: float
    last_s: float


class Denials:
    def __init__(self) -> None:
        self._spells: dict[_Kind, _Spell] = {}

    def note(self, message: str, now_s: float) -> bool:
        """False if the server's message is no denial."""
        for kind in (_REPLY, _PUBLISH, _SUBSCRIPTION):
            if kind.mark in message.lower():
                self._spells.setdefault(kind, _Spell(message, now_s, now_s)).last_s = now_s
                return True
        return False

    @property
    def has_lost_a_subscription(self) -> bool:
        return _SUBSCRIPTION in self._spells

    def trouble(self, now_s: float) -> str:
        self._spells = {k: s for k, s in self._spells.items() if now_s - s.last_s < k.ends_after_s}
        spells = self._spells.items()
        return "; ".join(s.message for k, s in spells if s.last_s - s.first_s >= k.counts_after_s)
