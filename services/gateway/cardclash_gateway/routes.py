"""What handles each unary call of a player. Those of staff are in `admin/routes.py`."""

from collections.abc import Callable

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message

from cardclash_gateway.api import (
    HISTORY,
    MATCHMAKING,
    PLAY,
    SPECTATOR,
    WALLET,
    request_class,
    response_class,
)
from cardclash_gateway.edge.clients import Client
from cardclash_gateway.edge.route import Handle, Route, Routes, Token
from cardclash_gateway.fees import Fees
from cardclash_gateway.forwarding import Forwarding
from cardclash_gateway.identity.handlers import Accounts
from cardclash_gateway.identity.linked import LinkedAccounts
from cardclash_gateway.identity.options import SignInOptions
from cardclash_gateway.notes.handlers import Notes
from cardclash_gateway.play.commands import Commands
from cardclash_gateway.settings import GatewaySettings
from cardclash_log.codec import clocks_message
from cardclash_proto.bus.v1.calls_pb2 import ListPauses, ListSetAside
from cardclash_proto.v1 import (
    account_pb2,
    history_pb2,
    play_pb2,
    ratings_pb2,
    wallet_pb2,
)
from cardclash_runtime.ids import now_ms

_BEGIN_ACTIVITY = ("JoinQueue", "StartPractice", "CreateLobby", "JoinLobby", "Rematch")
_TAKE_CODE = ("PreviewLobby", "JoinLobby")
_NEWER_THAN_THE_RELEASE = ("ExcludeSelf", "GetNetResults")


def player_routes(
    settings: GatewaySettings,
    options: SignInOptions,
    accounts: Accounts,
    linked: LinkedAccounts,
    commands: Commands,
    forward: Forwarding,
    notes: Notes,
    fees: Fees,
) -> Routes:
    routes: Routes = {
        account_pb2.SignInAsGuestRequest: Route(accounts.sign_in_as_guest, Token.IGNORED),
        account_pb2.RegisterRequest: Route(accounts.register, Token.OPTIONAL),
        account_pb2.LogInRequest: Route(accounts.log_in, Token.IGNORED),
        account_pb2.SignInWithIdTokenRequest: Route(linked.sign_in_with_id_token, Token.OPTIONAL),
        account_pb2.RefreshRequest: Route(accounts.refresh, Token.IGNORED),
        account_pb2.LogOutRequest: Route(accounts.log_out),
        account_pb2.GetProfileRequest: Route(accounts.profile),
        account_pb2.GetServerConfigRequest: Route(
            _server_config(settings, options, fees), Token.IGNORED
        ),
    }
    for method in MATCHMAKING.methods:
        routes[request_class(method)] = Route(_matchmaking(method, forward))
    for method in PLAY.methods:
        if not method.server_streaming:
            routes[request_class(method)] = Route(_command(method, commands))
    for method in SPECTATOR.methods:
        if not method.server_streaming:
            to_matchmaker = forward.to("matchmaker", response_class(method), ListPauses)
            routes[request_class(method)] = Route(to_matchmaker)
    for method in WALLET.methods:
        carrier = ListSetAside if method.name in _NEWER_THAN_THE_RELEASE else None
        routes[request_class(method)] = Route(forward.to("wallet", response_class(method), carrier))
    routes[wallet_pb2.ClaimTopUpRequest] = Route(fees.claim_top_up)
    for method in HISTORY.methods:
        to_match = forward.to("match", response_class(method))
        routes[request_class(method)] = Route(forward.with_names(to_match))
    routes[history_pb2.GetLeaderboardRequest] = Route(forward.with_names(forward.leaderboard))
    routes[ratings_pb2.GetRatingsRequest] = Route(forward.ratings)
    for name in ("ListRatingChanges", "GetRatingChange"):
        method = HISTORY.methods_by_name[name]
        to_match = forward.to("match", response_class(method), history_pb2.GetProgressRequest)
        routes[request_class(method)] = Route(to_match)
    routes[history_pb2.GetMatchLogRequest] = Route(notes.own_log)
    return routes


def guarding_new_activities(routes: Routes, guard: Callable[[Handle], Handle]) -> Routes:
    kinds = (request_class(MATCHMAKING.methods_by_name[name]) for name in _BEGIN_ACTIVITY)
    return {kind: Route(guard(routes[kind].handle)) for kind in kinds}


def _matchmaking(method: MethodDescriptor, forward: Forwarding) -> Handle:
    handle = forward.to("matchmaker", response_class(method))
    if method.name in _TAKE_CODE:
        handle = forward.throttling_wrong_codes(handle)
    if method.name in _BEGIN_ACTIVITY:
        handle = forward.unless_overloaded(handle)
    special: dict[str, Handle] = {
        "AddFriend": forward.add_friend,
        "Block": forward.block,
        "ChooseDeck": forward.to("matchmaker", response_class(method), carrier=ListPauses),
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


def _server_config(settings: GatewaySettings, options: SignInOptions, fees: Fees) -> Handle:
    async def tell(request: Message, client: Client) -> Message:
        return account_pb2.GetServerConfigResponse(
            fees=(await fees.offer()).fees,
            clocks=clocks_message(settings.clocks),
            house_wait_ms=round(settings.house_wait_s * 1000),
            welcome_grant=settings.welcome_grant,
            daily_top_up=settings.daily_top_up,
            heartbeat_ms=round(settings.heartbeat_s * 1000),
            max_streams=settings.max_streams_per_player,
            max_message_bytes=settings.max_message_bytes,
            server_time_ms=now_ms(),
            sign_in=options.as_message(),
        )

    return tell
