"""What is done about an exception that concerns one match alone."""

import structlog

from cardclash_runtime.metrics import BUGS

log = structlog.get_logger()


def report_bug(match_id: str, doing: str) -> None:
    """Call it while the exception is being handled. An alert watches the counter."""
    log.exception("a match hit a bug", match_id=match_id, doing=doing)
    BUGS.inc()
