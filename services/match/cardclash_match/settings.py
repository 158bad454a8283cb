"""The match service's settings."""

import os
import re
from typing import Annotated, Literal, Self, TypeAlias
from urllib.parse import unquote

from pydantic import AfterValidator, Field, model_validator
from pydantic_settings import NoDecode

from cardclash_runtime.settings import (
    COMMAS,
    PREFIX,
    MatchClocks,
    SealKeys,
    Seconds,
    SecondsOrZero,
    ServiceSettings,
    setting,
)

Job: TypeAlias = Literal["hosting", "records"]
S3 = "s3://"


def _is_folder_or_bucket(url: str) -> str:
    if re.fullmatch(rf"{S3}[a-z0-9][a-z0-9.-]*(/[\w./-]*)?", url, re.ASCII):
        return url
    path = unquote(url.removeprefix("file://")) if url.startswith("file://") else url
    if not os.path.isabs(path := os.path.expanduser(path)):
        raise ValueError("must be a folder's absolute path, or s3://BUCKET/PREFIX")
    return path


class MatchSettings(ServiceSettings, MatchClocks):
    """Match service"""

    match_jobs: Annotated[tuple[Job, ...], NoDecode, COMMAS, Field(min_length=1)] = setting(
        ("hosting", "records"),
        "What this process does: `hosting` runs live matches, and `records` keeps and serves "
        "history, standings, replays and exports. Some process must do each.",
    )
    commit_linger_s: SecondsOrZero = setting(
        0.02, "How long a pick that reveals nothing may wait, to share another's commit."
    )
    lease_s: Seconds = setting(10, "Silence from a match worker after which another takes over.")
    after_crash: Literal["refund", "resume"] = setting(
        "refund",
        "What becomes of the matches of a worker that is gone: `refund` voids them, and with "
        "`resume` another worker plays them on. A draining worker then hands its matches over.",
    )
    match_seal_keys: SealKeys = setting(
        (), "Secrets of 32+ characters. Each signs the log of matches. With none it is unsealed."
    )
    archive_url: Annotated[str, AfterValidator(_is_folder_or_bucket)] | None = setting(
        None,
        "The archive of old logs: a folder's absolute path, or `s3://BUCKET/PREFIX`. The local "
        "stack has a folder in its data directory.",
    )

    @property
    def resumes(self) -> bool:
        return self.after_crash == "resume"

    @model_validator(mode="after")
    def _lease_outlasts_a_stall(self) -> Self:
        if self.lease_s <= self.stall_s:
            raise ValueError(f"{PREFIX}LEASE_S must be longer than {PREFIX}STALL_S")
        return self
