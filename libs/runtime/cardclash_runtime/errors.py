"""Failures that a caller is told about. cardclash_proto/v1/errors.proto describes each reason."""

import math
from typing import Self, TypeAlias

from cardclash_proto.v1 import errors_pb2

Reason: TypeAlias = errors_pb2.ErrorReason.ValueType

_PREFIX = "ERROR_REASON_"
# Release 0.1.0 fails on a reason that it does not know, so it is given the nearest that it does.
_STAND_INS = dict.fromkeys(("SELF_EXCLUDED", "ON_HOLD", "PAIR_CAP_REACHED"), "LOSS_LIMIT_REACHED")


def reason_number(name: str) -> Reason:
    return errors_pb2.ErrorReason.Value(_PREFIX + name)


def reason_name(number: Reason) -> str:
    return errors_pb2.ErrorReason.Name(number).removeprefix(_PREFIX)


def as_released(reason: str) -> str:
    return _STAND_INS.get(reason, reason)


class ApiError(Exception):
    def __init__(self, reason: str, message: str, retry_after_s: float = 0) -> None:
        super().__init__(message)
        self.reason = reason
        self.retry_after_s = retry_after_s
        self.proto = errors_pb2.Error(
            reason=reason_number(reason),
            message=message,
            retry_after_ms=math.ceil(retry_after_s * 1000),
        )

    def copy(self) -> Self:
        """Without the traceback, which would make a cycle of whatever raises and keeps it."""
        copy = type(self).__new__(type(self), *self.args)
        vars(copy).update(vars(self))
        return copy


class UnavailableError(ApiError):
    """The database, the bus or a service is away. What was asked may still have been done."""

    def __init__(self, message: str, retry_after_s: float = 0.5) -> None:
        super().__init__("UNAVAILABLE", message, retry_after_s)


class TooLargeError(ApiError):
    """NATS would refuse it, so trying again is of no use."""

    def __init__(self, what: str, size: int, limit: int) -> None:
        cause = f"{what} has {size:,} bytes, and the server can pass on only {limit:,}"
        super().__init__("INTERNAL", cause)


class NotUpgradedError(UnavailableError):
    """The replica that got a call is too old to know it."""


def cause_of(error: ApiError) -> str:
    """For the log. A caller is told less."""
    cause = error.__cause__ or error
    return str(cause) or type(cause).__name__


def from_proto(error: errors_pb2.Error) -> ApiError:
    if error.reason == errors_pb2.ERROR_REASON_UNAVAILABLE:
        return UnavailableError(error.message, error.retry_after_ms / 1000)
    return ApiError(reason_name(error.reason), error.message, error.retry_after_ms / 1000)


def invalid(message: str) -> ApiError:
    return ApiError("INVALID_REQUEST", message)


def unknown_page_token() -> ApiError:
    return invalid("page_token is not one that this server gave")


def no_such_match() -> ApiError:
    # The same for another player's match, so that nobody learns which ids exist.
    return ApiError("NO_SUCH_MATCH", "you have no seat in a match with that id")


def overloaded(retry_after_s: float = 3) -> ApiError:
    return ApiError("OVERLOADED", "the server is full; running matches come first", retry_after_s)
