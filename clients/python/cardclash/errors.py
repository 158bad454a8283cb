"""What the SDK raises. cardclash_proto/v1/errors.proto describes each reason."""

import grpc
from google.protobuf.message import DecodeError
from google.rpc import error_details_pb2, status_pb2

from cardclash_proto.v1 import errors_pb2

_DETAILS_KEY = "grpc-status-details-bin"


class CardClashError(Exception):
    """Branch on the subclass or on `reason`, such as "INSUFFICIENT_FUNDS"."""

    def __init__(self, reason: str, message: str, retry_after_s: float = 0) -> None:
        super().__init__(reason, message)
        self.reason = reason
        self.message = message
        self.retry_after_s = retry_after_s  # 0 if the server did not say

    def __str__(self) -> str:
        return f"{self.message} ({self.reason})"


class InvalidRequestError(CardClashError):
    """The request is wrong in itself."""


class AuthenticationError(CardClashError):
    """Sign in again."""


class PermissionDeniedError(CardClashError):
    """This player may not do that."""


class NotFoundError(CardClashError):
    """There is no such thing, or it is not this player's."""


class RefusedError(CardClashError):
    """The request is well formed, and the state of things does not allow it."""


class LimitError(CardClashError):
    """A limit was reached, or the server is taking no new matches."""


class UnavailableError(CardClashError):
    """The server did not answer in time. What was asked may still have been done."""


class UnreachableError(UnavailableError):
    """No gateway answered at all."""


class ServerError(CardClashError):
    """The server has a bug or damaged data, or does not know the call."""


class FileError(CardClashError):
    """A file that the program named cannot be read or written."""


_Code = grpc.StatusCode
_BY_CODE: dict[grpc.StatusCode, type[CardClashError]] = {
    _Code.INVALID_ARGUMENT: InvalidRequestError,
    _Code.UNAUTHENTICATED: AuthenticationError,
    _Code.PERMISSION_DENIED: PermissionDeniedError,
    _Code.NOT_FOUND: NotFoundError,
    _Code.FAILED_PRECONDITION: RefusedError,
    _Code.ALREADY_EXISTS: RefusedError,
    _Code.RESOURCE_EXHAUSTED: LimitError,
    _Code.UNAVAILABLE: UnavailableError,
    _Code.DATA_LOSS: ServerError,
}
# A broken connection shows as any of these.
_TRANSPORT_CODES = (_Code.UNAVAILABLE, _Code.DEADLINE_EXCEEDED, _Code.CANCELLED, _Code.INTERNAL)
# An error inside a message has no status code. Those not listed are refusals.
_BY_REASON: dict[str, type[CardClashError]] = {
    **dict.fromkeys(("INVALID_REQUEST", "WRONG_GAME", "NO_SUCH_CARD"), InvalidRequestError),
    **dict.fromkeys(("TOKEN_INVALID", "TOKEN_EXPIRED"), AuthenticationError),
    **dict.fromkeys(("RATE_LIMITED", "OVERLOADED"), LimitError),
    "SUSPENDED": PermissionDeniedError,
    "NO_SUCH_MATCH": NotFoundError,
    "UNAVAILABLE": UnavailableError,
    "INTERNAL": ServerError,
}


def unreachable(address: str, cause: str) -> UnreachableError:
    return UnreachableError("UNAVAILABLE", f"no answer from {address}: {cause}")


def client_closed() -> UnavailableError:
    return UnavailableError("CLIENT_CLOSED", "the client has been closed")


def from_reason(number: int, message: str, retry_after_s: float = 0) -> CardClashError:
    known = errors_pb2.ErrorReason.DESCRIPTOR.values_by_number.get(number)
    reason = known.name.removeprefix("ERROR_REASON_") if known else f"REASON_{number}"
    return _BY_REASON.get(reason, RefusedError)(reason, message, retry_after_s)


def from_rpc(error: grpc.aio.AioRpcError, address: str) -> CardClashError:
    info, retry = error_details_pb2.ErrorInfo(), error_details_pb2.RetryInfo()
    trailers = dict(iter(error.trailing_metadata() or ()))
    try:
        for detail in status_pb2.Status.FromString(trailers.get(_DETAILS_KEY, b"")).details:
            _ = detail.Unpack(info) or detail.Unpack(retry)
    except DecodeError:
        info.Clear()
    code, message = error.code(), error.details() or error.code().name
    if not info.reason and code in _TRANSPORT_CODES:
        return unreachable(address, message)
    retry_after_s = retry.retry_delay.ToMilliseconds() / 1000
    return _BY_CODE.get(code, ServerError)(info.reason or code.name, message, retry_after_s)
