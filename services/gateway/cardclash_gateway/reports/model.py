"""Who may report whom, and who may close a report."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum, auto

from cardclash_runtime.errors import ApiError, invalid


class Cause(StrEnum):
    CHEATING = auto()
    LOSING_ON_PURPOSE = auto()
    NAME = auto()
    STALLING = auto()
    OTHER = auto()


class Outcome(StrEnum):
    UPHELD = auto()
    DISMISSED = auto()


@dataclass(frozen=True)
class Complaint:
    match_id: str
    reporter_id: str
    reported_id: str
    cause: Cause
    note: str


@dataclass(frozen=True)
class Closing:
    outcome: Outcome
    at: datetime
    by: str
    reason: str


@dataclass(frozen=True)
class Report:
    id: str
    at: datetime
    complaint: Complaint
    closing: Closing | None


def complaint_refusal(complaint: Complaint, people_in_match: Collection[str]) -> ApiError | None:
    """A match that has not finished has nobody in it."""
    if complaint.reporter_id not in people_in_match:
        return ApiError("NO_SUCH_MATCH", "you have no finished match with that id")
    if complaint.reported_id == complaint.reporter_id:
        return invalid("you cannot report yourself")
    if complaint.reported_id not in people_in_match:
        return ApiError("NO_SUCH_PLAYER", "that player was not in the match")
    if complaint.cause is Cause.OTHER and not complaint.note:
        return invalid("say what happened in the note")
    return None


def limit_refusal(made_today: int, per_day: int) -> ApiError | None:
    if made_today >= per_day:
        return ApiError("LIMIT_REACHED", f"you may make at most {per_day} reports in 24 hours")
    return None


def own_case_refusal(report: Report, staff_id: str) -> ApiError | None:
    if staff_id in (report.complaint.reporter_id, report.complaint.reported_id):
        return ApiError(
            "FORBIDDEN", "the report is by you or about you, so a colleague must do this"
        )
    return None
