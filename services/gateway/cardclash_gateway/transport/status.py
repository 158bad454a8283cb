"""The gRPC status that reports each error."""

from google.rpc import code_pb2, error_details_pb2, status_pb2

from cardclash_runtime.errors import ApiError

DOMAIN = "cardclash"

# The message travels twice in the trailers, escaped, and clients accept only 8 KB of those.
_MAX_MESSAGE_BYTES = 1600

# Every other reason is a FAILED_PRECONDITION.
_REASONS = {
    code_pb2.INVALID_ARGUMENT: (
        "INVALID_REQUEST",
        "REQUEST_ID_REUSED",
        "INVALID_NAME",
        "INVALID_PASSWORD",
        "INVALID_FORMAT",
        "INVALID_FEE",
        "INVALID_DECK",
        "WRONG_GAME",
        "NO_SUCH_CARD",
    ),
    code_pb2.UNAVAILABLE: ("UNAVAILABLE", "MATCHMAKING_PAUSED"),
    code_pb2.RESOURCE_EXHAUSTED: (
        "RATE_LIMITED",
        "OVERLOADED",
        "LIMIT_REACHED",
        "SLOW_READER",
        "DAILY_CAP_REACHED",
    ),
    code_pb2.UNAUTHENTICATED: (
        "TOKEN_MISSING",
        "TOKEN_INVALID",
        "TOKEN_EXPIRED",
        "WRONG_CREDENTIALS",
        "ID_TOKEN_INVALID",
    ),
    code_pb2.PERMISSION_DENIED: (
        "SUSPENDED",
        "FORBIDDEN",
        "NOT_HOST",
        "NOT_WATCHABLE",
        "WRONG_PASSWORD",
        "WRONG_RESET_CODE",
    ),
    code_pb2.ALREADY_EXISTS: ("USERNAME_TAKEN", "KEY_NAME_TAKEN", "ORDER_ID_REUSED"),
    code_pb2.NOT_FOUND: (
        "NO_SUCH_PLAYER",
        "NO_SUCH_TICKET",
        "NO_SUCH_LOBBY",
        "NO_SUCH_TOURNAMENT",
        "NO_SUCH_DECK",
        "NO_SUCH_MATCH",
        "NO_SUCH_REPORT",
        "NO_SUCH_WEBHOOK",
        "NOT_SETTLED",
        "NO_SUCH_KEY",
    ),
    code_pb2.DATA_LOSS: ("ARCHIVE_DAMAGED",),
    code_pb2.INTERNAL: ("INTERNAL",),
}
_CODES = {reason: code for code, reasons in _REASONS.items() for reason in reasons}


def code_name(reason: str) -> str:
    return str(code_pb2.Code.Name(_CODES.get(reason, code_pb2.FAILED_PRECONDITION)))


def status_of(error: ApiError) -> status_pb2.Status:
    whole = str(error)
    message = whole.encode()[:_MAX_MESSAGE_BYTES].decode(errors="ignore")
    status = status_pb2.Status(
        code=code_pb2.Code.Value(code_name(error.reason)),
        message=message if message == whole else message + "…",
    )
    status.details.add().Pack(error_details_pb2.ErrorInfo(reason=error.reason, domain=DOMAIN))
    if error.proto.retry_after_ms:
        retry = error_details_pb2.RetryInfo()
        retry.retry_delay.FromMilliseconds(error.proto.retry_after_ms)
        status.details.add().Pack(retry)
    return status
