"""The routes of SealService. What anyone may ask is answered from a short cache."""

import asyncio
from typing import Any

from google.protobuf.message import Message

from cardclash_gateway.edge.clients import Client
from cardclash_gateway.edge.route import Handle, Route, Routes, Token
from cardclash_gateway.forwarding import Forwarding
from cardclash_proto.v1 import seal_pb2 as api
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.errors import invalid, overloaded
from cardclash_runtime.sealing.wire import CARRIER, KEEPERS

CACHE_S = 1
# Also the most different questions of one kind that a gateway passes on in that time.
_MAX_CACHED = 500


def seal_routes(bus: Bus, forward: Forwarding) -> Routes:
    keys_of_one = to_its_log(bus, api.GetSealKeysResponse)

    async def keys(request: api.GetSealKeysRequest, client: Client) -> Message:
        answer = api.GetSealKeysResponse()
        for log in [request.log] if request.log else KEEPERS:
            one = api.GetSealKeysRequest(log=api.SealedLog.ValueType(log))
            answer.MergeFromString((await keys_of_one(one, client)).SerializeToString())
        return answer

    public: dict[type[Message], Handle] = {
        api.GetSealKeysRequest: keys,
        api.GetCheckpointRequest: to_its_log(bus, api.GetCheckpointResponse),
        api.GetConsistencyProofRequest: to_its_log(bus, api.GetConsistencyProofResponse),
    }
    routes = {kind: Route(_cached(handle), Token.IGNORED) for kind, handle in public.items()}
    routes[api.GetReceiptRequest] = Route(forward.to("match", api.GetReceiptResponse, CARRIER))
    return routes


def to_its_log(bus: Bus, response: type[Message]) -> Handle:
    async def forward(request: Any, client: Client) -> Message:
        if request.log not in KEEPERS:
            raise invalid("log must be SEALED_LOG_MATCHES or SEALED_LOG_LEDGER")
        return await bus.call(KEEPERS[request.log], request, response, carrier=CARRIER)

    return forward


def _cached(handle: Handle) -> Handle:
    answers: dict[bytes, asyncio.Future[Message]] = {}

    def forget_soon(question: bytes, answer: asyncio.Future[Message]) -> None:
        if answer.cancelled() or answer.exception():
            del answers[question]
        else:
            answer.get_loop().call_later(CACHE_S, answers.pop, question)

    async def cached(request: Message, client: Client) -> Message:
        question = request.SerializeToString()
        if question not in answers:
            if len(answers) >= _MAX_CACHED:
                raise overloaded(CACHE_S)
            answers[question] = asyncio.ensure_future(handle(request, client))
            answers[question].add_done_callback(lambda answer: forget_soon(question, answer))
        # One caller who hangs up must not cancel the others' answer.
        return await asyncio.shield(answers[question])

    return cached
