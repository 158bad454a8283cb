"""The public API: its services, and the handler of each unary call."""

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from cardclash_gateway.edge.clients import Client
from cardclash_gateway.forwarding import Forwarding, Handle
from cardclash_gateway.identity.handlers import Accounts
from cardclash_gateway.play.commands import Commands
from cardclash_gateway.settings import GatewaySettings
from cardclash_gateway.transport.dispatcher import Handler, Token
from cardclash_log.codec import clocks_message
from cardclash_proto.v1 import (
    account_pb2,
    admin_pb2,
    history_pb2,
    matchmaking_pb2,
    play_pb2,
    wallet_pb2,
)
from cardclash_runtime.ids import now_ms

ACCOUNT = account_pb2.DESCRIPTOR.services_by_name["AccountService"]
MATCHMAKING = matchmaking_pb2.DESCRIPTOR.services_by_name["MatchmakingService"]
PLAY = play_pb2.DESCRIPTOR.services_by_name["PlayService"]
WALLET = wallet_pb2.DESCRIPTOR.services_by_name["WalletService"]
HISTORY = history_pb2.DESCRIPTOR.services_by_name["HistoryService"]
ADMIN = admin_pb2.DESCRIPTOR.services_by_name["AdminService"]

SERVICES = (ACCOUNT, MATCHMAKING, PLAY, WALLET, HISTORY, ADMIN)

_BEGIN_ACTIVITY = ("JoinQueue", "StartPractice", "CreateLobby", "JoinLobby", "Rematch")
_TAKE_CODE = ("PreviewLobby", "JoinLobby")


def request_class(method: MethodDescriptor) -> type[Message]:
    return GetMessageClass(method.input_type)


def response_class(method: MethodDescriptor) -> type[Message]:
    return GetMessageClass(method.output_type)


def handlers(
    settings: GatewaySettings, accounts: Accounts, commands: Commands, forward: Forwarding
) -> dict[type[Message], Handler]:
    """By the type of the request."""
    table: dict[type[Message], Handler] = {
        account_pb2.SignInAsGuestRequest: Handler(accounts.sign_in_as_guest, Token.IGNORED),
        account_pb2.RegisterRequest: Handler(accounts.register, Token.OPTIONAL),
        account_pb2.LogInRequest: Handler(accounts.log_in, Token.IGNORED),
        account_pb2.RefreshRequest: Handler(accounts.refresh, Token.IGNORED),
        account_pb2.LogOutRequest: Handler(accounts.log_out),
        account_pb2.GetProfileRequest: Handler(accounts.profile),
        account_pb2.GetServerConfigRequest: Handler(_server_config(settings), Token.IGNORED),
    }
    for method in MATCHMAKING.methods:
        table[request_class(method)] = Handler(_matchmaking(method, forward))
    for method in PLAY.methods:
        if not method.server_streaming:
            table[request_class(method)] = Handler(_command(method, commands))
    for method in WALLET.methods:
        table[request_class(method)] = Handler(forward.to("wallet", response_class(method)))
    for method in HISTORY.methods:
        to_match = forward.to("match", response_class(method))
        table[request_class(method)] = Handler(forward.with_names(to_match))
    return table


def _matchmaking(method: MethodDescriptor, forward: Forwarding) -> Handle:
    handle = forward.to("matchmaker", response_class(method))
    if method.name in _TAKE_CODE:
        handle = forward.throttling_wrong_codes(handle)
    if method.name in _BEGIN_ACTIVITY:
        handle = forward.unless_overloaded(handle)
    special: dict[str, Handle] = {
        "AddFriend": forward.add_friend,
        "Block": forward.block,
        "ListFriends": forward.with_names(handle),
    }
    return special.get(method.name, handle)


def _command(method: MethodDescriptor, commands: Commands) -> Handle:
    fields = play_pb2.AttachRequest.DESCRIPTOR.fields
    [field] = [field.name for field in fields if field.message_type is method.input_type]
    response = response_class(method)

    async def send(request: Message, client: Client) -> Message:
        await commands.unary(field, request, client)
        return response()

    return send


def _server_config(settings: GatewaySettings) -> Handle:
    async def tell(request: Message, client: Client) -> Message:
        return account_pb2.GetServerConfigResponse(
            fees=sorted(settings.fees),
            clocks=clocks_message(settings.clocks),
            house_wait_ms=round(settings.house_wait_s * 1000),
            welcome_grant=settings.welcome_grant,
            daily_top_up=settings.daily_top_up,
            heartbeat_ms=round(settings.heartbeat_s * 1000),
            max_streams=settings.max_streams_per_player,
            max_message_bytes=settings.max_message_bytes,
            server_time_ms=now_ms(),
        )

    return tell
