"""The Admin API's periods, as bounds for a query."""

from datetime import UTC, datetime, timedelta

from cardclash_proto.v1.admin_pb2 import Period
from cardclash_runtime.errors import invalid
from cardclash_runtime.paging import MAX_KEY

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def moment(at_ms: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=at_ms)


def floor_ms(at: datetime) -> int:
    """Rounded down, so that a time is in the same period before and after."""
    return (at - _EPOCH) // timedelta(milliseconds=1)


def bounds_ms(period: Period) -> tuple[int, int]:
    to_ms = period.to_ms if period.HasField("to_ms") else MAX_KEY
    if not 0 <= period.from_ms <= to_ms <= MAX_KEY:
        raise invalid("a period needs from_ms no later than to_ms, both in Unix milliseconds")
    return period.from_ms, to_ms


def bounds(period: Period) -> tuple[datetime, datetime]:
    from_ms, to_ms = bounds_ms(period)
    return moment(from_ms), moment(to_ms)


def in_words(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
