"""The Connect and gRPC-Web transport. Like gRPC's, it only carries calls to the dispatcher."""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeAlias

from connectrpc.code import Code
from connectrpc.errors import ConnectError, ErrorDetail
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from connectrpc.request import RequestContext
from connectrpc.server import ConnectASGIApplication, Endpoint
from google.protobuf import any_pb2, json_format
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from protobuf.wkt import Any as Packed
from protobuf.wkt import Struct

from cardclash_gateway import api
from cardclash_gateway.edge.route import Encoded
from cardclash_gateway.edge.validation import parse, parse_json
from cardclash_gateway.transport.dispatcher import Dispatcher, Peer
from cardclash_gateway.transport.status import code_name, status_of
from cardclash_runtime.errors import ApiError

Context = RequestContext[Any, Any]
# What the codecs give in place of a request, so that the dispatcher decides whether to parse it.
Unparsed: TypeAlias = Callable[[type[Message]], Message]

# Set by whoever hands a request to Rpc.
PEER: ContextVar[Peer] = ContextVar("peer")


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

    def encode(self, message: Message | Encoded) -> bytes:
        return message.SerializeToString()

    def decode(self, data: bytes | bytearray, message_class: type[Any]) -> Any:
        return partial(parse, bytes(data))


class _Json:
    def name(self) -> str:
        return "json"

    def encode(self, message: Message | Encoded) -> bytes:
        if not isinstance(message, Message):
            return message.as_json()
        return json_format.MessageToJson(message, indent=None).encode()

    def decode(self, data: bytes | bytearray, message_class: type[Any]) -> Any:
        return partial(parse_json, bytes(data))


def _endpoints(dispatcher: Dispatcher) -> dict[str, Any]:
    return {
        api.path_of(method): _endpoint(method, dispatcher)
        for service in api.SERVICES
        for method in service.methods
    }


def _endpoint(method: MethodDescriptor, dispatcher: Dispatcher) -> Endpoint[Any, Any]:
    async def unary(request: Unparsed, context: Context) -> Message:
        try:
            return await dispatcher.unary(PEER.get(), method, request)
        except ApiError as error:
            raise _refusal(error) from None

    async def watch(request: Unparsed, context: Context) -> AsyncIterator[Message]:
        try:
            async with dispatcher.open_stream(PEER.get(), method) as stream:
                while True:
                    yield await stream.next()
        except ApiError as error:
            raise _refusal(error) from None

    async def routed_stream(request: Unparsed, context: Context) -> AsyncIterator[Any]:
        try:
            async with aclosing(dispatcher.routed_stream(PEER.get(), method, request)) as stream:
                async for message in stream:
                    yield message
        except ApiError as error:
            raise _refusal(error) from None

    def attach(requests: AsyncIterator[Message], context: Context) -> AsyncIterator[Message]:
        advice = "use Watch and the unary commands, a WebSocket at this path, or the gRPC port"
        raise ConnectError(Code.UNIMPLEMENTED, f"HTTP/1.1 cannot carry {method.name}: {advice}")

    if method.client_streaming:
        return Endpoint.bidi_stream(_info(method, StreamType.BIDI_STREAM), attach)
    if method.server_streaming:
        serve = watch if method.containing_service is api.PLAY else routed_stream
        return Endpoint.server_stream(_info(method, StreamType.SERVER_STREAM), serve)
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


class _Detail(ErrorDetail):
    """Also written out under `debug`, for a caller that has JSON and no protobuf library."""

    def __init__(self, packed: any_pb2.Any) -> None:
        super().__init__(Packed(type_url=packed.type_url, value=packed.value))
        self._fields = json_format.MessageToDict(packed)
        del self._fields["@type"]

    def value(self, *_: object, **__: object) -> Any:
        return Struct.from_json(json.dumps(self._fields))


def _refusal(error: ApiError) -> ConnectError:
    status = status_of(error)
    details = map(_Detail, status.details)
    return ConnectError(Code[code_name(error.reason)], status.message, details)
