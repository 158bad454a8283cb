"""The periods that commands take."""

from datetime import UTC, datetime

from cardclash_audit.typed_date import Span, UnclearError, span_of
from cardclash_cards.textfile import InputError
from cardclash_log.review.times import iso
from cardclash_proto.v1.admin_pb2 import Period

MAX_DATE_CHARS = 100

_EXAMPLES = "write it like 2026-03-01, 1 March 2026, 2026-03-01T14:30+01:00 or yesterday"


def read_period(start: str | None, end: str | None, during: str | None = None) -> Period:
    """Half open: `end` is the first moment after it."""
    now = datetime.now(UTC)
    if during is not None:
        if start is not None or end is not None:
            raise InputError("give either --during, or --from and --to")
        first, last = read_span(during, now, "--during")
        if first == last:
            raise InputError(f"--during: {during!r} is a moment; name a day or a month")
        return Period(from_ms=_ms(first), to_ms=_ms(last))
    period = Period()
    if start is not None:
        period.from_ms = _ms(read_span(start, now, "--from").start)
    if end is not None:
        period.to_ms = _ms(read_span(end, now, "--to").start)
        first_text, last_text = iso(period.from_ms), iso(period.to_ms)
        if period.to_ms < period.from_ms:
            raise InputError(
                f"the period is reversed: --from {first_text} is after --to {last_text}"
            )
        if period.to_ms == period.from_ms:
            raise InputError(
                f"the period is empty: --to {last_text} is the first moment after it; "
                "for one whole day use --during"
            )
    return period


def read_moment_ms(typed: str, option: str) -> int:
    """A day or a month stands for its start."""
    return _ms(read_span(typed, datetime.now(UTC), option).start)


def read_span(typed: str, now: datetime, option: str) -> Span:
    if len(typed) > MAX_DATE_CHARS:
        raise InputError(f"{option}: a date may have at most {MAX_DATE_CHARS} characters")
    try:
        span = span_of(typed, now)
    except UnclearError as error:
        raise InputError(f"{option}: {typed!r} {error}") from None
    except (ValueError, OverflowError):
        raise InputError(f"{option}: {typed!r} is not a date; {_EXAMPLES}") from None
    if not 1970 <= span.start.year < 3000:
        raise InputError(f"{option}: {typed!r} is not between 1970 and 2999")
    return span


def _ms(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)
