"""The Connect and gRPC-Web transport. Like gRPC's, it only carries calls to the dispatcher."""

from collections.abc import AsyncIterator
from typing import Any, TypeVar

from connectrpc.code import Code
from connectrpc.errors import ConnectError
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from connectrpc.request import RequestContext
from connectrpc.server import ConnectASGIApplication, Endpoint
from google.protobuf import json_format
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError, Message
from protobuf.wkt import Any as Packed

from cardclash_gateway import api
from cardclash_gateway.transport.dispatcher import Call, Dispatcher
from cardclash_gateway.transport.status import code_name, status_of
from cardclash_runtime.errors import ApiError, invalid

M = TypeVar("M", bound=Message)
Context = RequestContext[Any, Any]

_MAX_CAUSE_CHARS = 200


class Rpc(ConnectASGIApplication[Dispatcher]):
    def __init__(self, dispatcher: Dispatcher, max_message_bytes: int) -> None:
        super().__init__(
            service=dispatcher,
            endpoints=_endpoints,
            read_max_bytes=max_message_bytes,
            # Messages are small, and compressing each would cost more CPU than sending it.
            compressions=(),
            codecs=(_Binary(), _Json()),
        )

    @property
    def path(self) -> str:
        return "/"


class _Binary:
    def name(self) -> str:
        return "proto"

    def encode(self, message: Message) -> bytes:
        return message.SerializeToString()

    def decode(self, data: bytes | bytearray, message_class: type[M]) -> M:
        try:
            return message_class.FromString(bytes(data))
        except DecodeError:
            raise _unreadable(message_class) from None


class _Json:
    def name(self) -> str:
        return "json"

    def encode(self, message: Message) -> bytes:
        return json_format.MessageToJson(message, indent=None).encode()

    def decode(self, data: bytes | bytearray, message_class: type[M]) -> M:
        try:
            text = data.decode("utf-8-sig")
            return json_format.Parse(text, message_class(), ignore_unknown_fields=True)
        except (json_format.ParseError, UnicodeError) as error:
            cause = str(error)[:_MAX_CAUSE_CHARS].encode(errors="replace").decode()
            raise _unreadable(message_class, f": {cause}") from None


def _unreadable(kind: type[Message], cause: str = "") -> ConnectError:
    return _refusal(invalid(f"the request is not a valid {kind.DESCRIPTOR.name}{cause}"))


def _endpoints(dispatcher: Dispatcher) -> dict[str, Any]:
    return {
        f"/{service.full_name}/{method.name}": _endpoint(method, dispatcher)
        for service in api.SERVICES
        for method in service.methods
    }


def _endpoint(method: MethodDescriptor, dispatcher: Dispatcher) -> Endpoint[Any, Any]:
    async def unary(request: Message, context: Context) -> Message:
        try:
            return await dispatcher.unary(_call(method, context), request)
        except ApiError as error:
            raise _refusal(error) from None

    async def watch(request: Message, context: Context) -> AsyncIterator[Message]:
        try:
            async with dispatcher.open_stream(_call(method, context)) as stream:
                while True:
                    yield await stream.next()
        except ApiError as error:
            raise _refusal(error) from None

    def attach(requests: AsyncIterator[Message], context: Context) -> AsyncIterator[Message]:
        advice = "use Watch and the unary commands, or the gRPC port"
        raise ConnectError(Code.UNIMPLEMENTED, f"HTTP/1.1 cannot carry {method.name}: {advice}")

    if method.client_streaming:
        return Endpoint.bidi_stream(_info(method, StreamType.BIDI_STREAM), attach)
    if method.server_streaming:
        return Endpoint.server_stream(_info(method, StreamType.SERVER_STREAM), watch)
    return Endpoint.unary(_info(method, StreamType.UNARY), unary)


def _info(method: MethodDescriptor, stream_type: StreamType) -> MethodInfo[Message, Message]:
    return MethodInfo(
        name=method.name,
        service_name=method.containing_service.full_name,
        input=api.request_class(method),
        output=api.response_class(method),
        idempotency_level=IdempotencyLevel.UNKNOWN,
        stream_type=stream_type,
    )


def _call(method: MethodDescriptor, context: Context) -> Call:
    headers = context.request_headers
    # Some proxies add an X-Forwarded-For line of their own instead of extending the client's.
    joined = {name: ",".join(headers.getall(name)) for name in headers}
    return Call(method, (context.client_address or "").rpartition(":")[0], joined)


def _refusal(error: ApiError) -> ConnectError:
    status = status_of(error)
    details = [Packed(type_url=detail.type_url, value=detail.value) for detail in status.details]
    return ConnectError(Code[code_name(error.reason)], status.message, details)
