"""Moments, as the audit prints them."""

from datetime import UTC, datetime, timedelta


def iso(at_ms: int) -> str:
    try:
        moment = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=at_ms)
    except OverflowError:  # only an edited file has such a time
        return f"{at_ms} ms"
    text = moment.isoformat(timespec="milliseconds" if at_ms % 1000 else "seconds")
    return text.replace("+00:00", "Z")
