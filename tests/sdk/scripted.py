"""A gRPC gateway that says what a test tells it to, such as a rare order of updates, or a lie."""

import asyncio
from collections import defaultdict, deque

import grpc
from google.protobuf import any_pb2
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status

from cardclash_engine.card_clash.model import Mode, Pick, Setup
from cardclash_engine.table import commands, events
from cardclash_engine.table.decide import decide
from cardclash_engine.table.state import begin
from cardclash_log import views
from cardclash_proto.v1 import account_pb2, match_pb2, play_pb2, seal_pb2


class Refusal(Exception):
    def __init__(self, code, reason, retry_after_s=0):
        details = [error_details_pb2.ErrorInfo(domain="cardclash", reason=reason)]
        if retry_after_s:
            details.append(error_details_pb2.RetryInfo())
            details[1].retry_delay.FromMilliseconds(round(retry_after_s * 1000))
        packed = [any_pb2.Any() for _ in details]
        for holder, detail in zip(packed, details, strict=True):
            holder.Pack(detail)
        status = status_pb2.Status(code=code.value[0], message="scripted", details=packed)
        self.status = rpc_status.to_status(status)


class OpenStream:
    def __init__(self, peer):
        self.peer = peer
        self.commands = asyncio.Queue()
        self.outgoing = asyncio.Queue()
        self.number = 0

    def send(self, answers=(), server_time_ms=0, **update):
        self.number += 1
        self.outgoing.put_nowait(
            play_pb2.Updates(
                number=self.number,
                server_time_ms=server_time_ms,
                updates=[play_pb2.Update(**update)] if update else [],
                answers=answers,
            )
        )

    def end(self, refusal=None):
        self.outgoing.put_nowait(refusal)


class ScriptedGateway(grpc.GenericRpcHandler):
    """`will("JoinQueue", first, second)` answers in turn, and then repeats the last answer."""

    def __init__(self, credentials=None):
        self.calls = defaultdict(list)  # by method: (request bytes, authorization)
        self.streams = asyncio.Queue()
        self.snapshot = play_pb2.Snapshot()
        self.stream_refusal = None
        self._answers = {}
        self._credentials = credentials
        self.will("GetServerConfig", account_pb2.GetServerConfigResponse(heartbeat_ms=60_000))
        self.will("GetSealKeys", seal_pb2.GetSealKeysResponse())

    async def __aenter__(self):
        self._server = grpc.aio.server(handlers=[self])
        port = (
            self._server.add_secure_port("127.0.0.1:0", self._credentials)
            if self._credentials
            else self._server.add_insecure_port("127.0.0.1:0")
        )
        self.address = f"127.0.0.1:{port}"
        await self._server.start()
        return self

    async def __aexit__(self, *exception):
        await self._server.stop(None)

    def will(self, method, *answers):
        self._answers[method] = deque(answers)

    def service(self, details):
        method = details.method.rpartition("/")[2]
        if method == "Attach":
            return grpc.stream_stream_rpc_method_handler(
                self._attach, play_pb2.AttachRequest.FromString, play_pb2.Updates.SerializeToString
            )

        async def answer(request, context):
            token = dict(details.invocation_metadata).get("authorization")
            self.calls[method].append((request, token))
            answers = self._answers[method]
            reply = answers.popleft() if len(answers) > 1 else answers[0]
            if callable(reply):
                reply = await reply()
            if isinstance(reply, Refusal):
                await context.abort_with_status(reply.status)
            return reply.SerializeToString()

        return grpc.unary_unary_rpc_method_handler(answer)

    async def _attach(self, requests, context):
        if self.stream_refusal:
            await context.abort_with_status(self.stream_refusal.status)
        stream = OpenStream(context.peer())
        stream.send(snapshot=self.snapshot)
        self.streams.put_nowait(stream)

        async def read():
            async for request in requests:
                stream.commands.put_nowait(request)

        reader = asyncio.create_task(read())
        try:
            while isinstance(message := await stream.outgoing.get(), play_pb2.Updates):
                await context.write(message)
            if message:
                await context.abort_with_status(message.status)
        finally:
            reader.cancel()


class Dealer:
    """A Card Clash match under the real rules, as seat 0 sees it."""

    def __init__(self, match_id="match-1", pause_ms=0):
        self.id = match_id
        self.table = begin(
            events.MatchStarted(
                match_id,
                "card-clash",
                1,
                Setup(Mode.REVEALED),
                events.Kind.QUICK,
                (events.Occupant("me"), events.Occupant("other")),
                100,
                True,
                bytes(range(32)),
                events.Clocks(5000, 5000, pause_ms, 25_000, 0),
                0,
            )
        )

    def apply(self, *applied):
        for command in applied:
            self.table, _, refusal = decide(self.table, command, self.table.opens_at_ms)
            assert refusal is None
        return self

    def deal(self, entropy=b"mine"):
        return self.apply(commands.Ready(0, entropy), commands.Ready(1, b"other"))

    def clash(self):
        turn = self.table.turn
        return self.apply(commands.Move(0, turn, Pick(0)), commands.Move(1, turn, Pick(1)))

    def concede(self):
        return self.apply(commands.Leave(1))

    def match(self):
        out = match_pb2.Match()
        views.write_match(views.Logged(self.table, b"head", 0), 0, out)
        return out

    def state(self, turns_known=0):
        out = match_pb2.MatchState()
        views.write_state(views.Logged(self.table, b"head", 0), 0, out, None, turns_known)
        return out
