"""The match service's settings."""

from typing import Self

from pydantic import model_validator

from cardclash_runtime.settings import (
    PREFIX,
    MatchClocks,
    Seconds,
    SecondsOrZero,
    ServiceSettings,
    setting,
)


class MatchSettings(ServiceSettings, MatchClocks):
    """Match service"""

    commit_linger_s: SecondsOrZero = setting(
        0.02, "How long a pick that reveals nothing may wait, to share another's commit."
    )
    lease_s: Seconds = setting(10, "Silence from a match worker after which another takes over.")

    @model_validator(mode="after")
    def _lease_outlasts_a_stall(self) -> Self:
        if self.lease_s <= self.stall_s:
            raise ValueError(f"{PREFIX}LEASE_S must be longer than {PREFIX}STALL_S")
        return self
