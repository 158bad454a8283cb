"""Rate limits. Each gateway counts for itself, so that no call waits on another process."""

import math
import random
import time
from collections.abc import Callable
from typing import Literal

from cardclash_gateway.edge.clients import Client
from cardclash_gateway.edge.throttle import Throttle
from cardclash_gateway.settings import GatewaySettings
from cardclash_runtime.errors import ApiError

_BURST_S = 5
_ADDRESS_CODES_FACTOR = 10
_EXPORT_PAGES_PER_HOUR = 2000
_RETRIES_PER_S = 50
_LONGEST_WAIT_S = 120


class Rate:
    """Allows `count` at once for each key, and earns them back evenly over `period_s`."""

    def __init__(self, count: int, period_s: float, what: str, now_s: Callable[[], float]) -> None:
        self._cost_s = period_s / count
        self._period_s = period_s
        self._what = what
        self._now_s = now_s
        self._paid_off_at_s: dict[str, float] = {}

    def spend(self, key: str | None) -> None:
        if key and (wait_s := self.wait_or_spend_s(key)):
            raise ApiError("RATE_LIMITED", f"too many {self._what}", wait_s)

    def wait_or_spend_s(self, key: str) -> float:
        """Spends one and gives 0, or else gives the time until there is one."""
        now_s = self._now_s()
        debt_s = self._debt_after_one_s(key, now_s)
        if (wait_s := debt_s - self._period_s) > 1e-6:
            return wait_s
        self._paid_off_at_s[key] = now_s + debt_s
        return 0

    def has_room(self, key: str) -> bool:
        return self._debt_after_one_s(key, self._now_s()) - self._period_s <= 1e-6

    def _debt_after_one_s(self, key: str, now_s: float) -> float:
        return max(self._paid_off_at_s.get(key, 0) - now_s, 0) + self._cost_s

    def give_back(self, key: str | None) -> None:
        if key in self._paid_off_at_s:
            self._paid_off_at_s[key] -= self._cost_s

    def forget_idle(self) -> None:
        now_s = self._now_s()
        self._paid_off_at_s = {key: at for key, at in self._paid_off_at_s.items() if at > now_s}


class RetrySchedule:
    """Gives each player who is refused for overload a time of its own to ask again.

    A refusal costs a call. If thousands all asked every few seconds, the overload would never end.
    """

    def __init__(self, now_s: Callable[[], float]) -> None:
        self._now_s = now_s
        self._last_at_s = -math.inf

    def wait_s(self, at_least_s: float) -> float:
        now_s = self._now_s()
        wait_s = max(at_least_s, self._last_at_s + 1 / _RETRIES_PER_S - now_s)
        if wait_s > _LONGEST_WAIT_S:
            return random.uniform(_LONGEST_WAIT_S / 2, _LONGEST_WAIT_S)
        self._last_at_s = now_s + wait_s
        return wait_s


class Limits:
    def __init__(
        self, settings: GatewaySettings, now_s: Callable[[], float] = time.monotonic
    ) -> None:
        self._all: list[Rate] = []

        def rate(count: int, period_s: float, what: str) -> Rate:
            self._all.append(Rate(count, period_s, what, now_s))
            return self._all[-1]

        self.retries = RetrySchedule(now_s)
        self.throttle = Throttle(settings.calls_per_second, now_s)
        codes = settings.wrong_codes_per_hour
        self.sign_ups = rate(settings.sign_ups_per_hour, 3600, "new accounts from this address")
        self.log_ins = rate(settings.log_ins_per_minute, 60, "log-ins from this address")
        self.wrong_passwords = rate(
            settings.log_ins_per_minute, 60, "wrong passwords for this username"
        )
        self.wrong_codes = rate(codes, 3600, "wrong codes")
        self.address_wrong_codes = rate(
            codes * _ADDRESS_CODES_FACTOR, 3600, "wrong codes from this address"
        )
        self.shared_replays = rate(
            settings.shared_replays_per_minute, 60, "shared replays from this address"
        )
        self.export_pages = rate(_EXPORT_PAGES_PER_HOUR, 3600, "pages of exports")
        self.new_streams = rate(settings.streams_per_minute, 60, "new streams")
        self.new_spectators = rate(settings.streams_per_minute, 60, "new spectator streams")
        self._traced = rate(settings.traced_calls_per_second * _BURST_S, _BURST_S, "spans")
        self._calls = rate(settings.calls_per_second * _BURST_S, _BURST_S, "calls")
        self.key_calls = rate(
            settings.key_calls_per_second * _BURST_S, _BURST_S, "calls with this API key"
        )
        self._address_calls = rate(
            settings.address_calls_per_second * _BURST_S, _BURST_S, "calls from this address"
        )

    def count_address(self, address: str | None) -> None:
        self._address_calls.spend(address)

    def count_player(self, player_id: str) -> None:
        self._calls.spend(player_id)

    def count(self, client: Client) -> None:
        self._calls.spend(client.identity.player_id)
        self._address_calls.spend(client.address)

    def may_trace(self, kind: Literal["call", "command"]) -> bool:
        """Counted apart, so that a flood from strangers leaves the picks their spans."""
        return not self._traced.wait_or_spend_s(kind)

    async def forget_idle(self) -> None:
        self.throttle.forget_idle()
        for rate in self._all:
            rate.forget_idle()
