"""The public API: its services, and the messages of their methods."""

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from cardclash_proto.v1 import (
    account_pb2,
    admin_pb2,
    history_pb2,
    matchmaking_pb2,
    play_pb2,
    portal_pb2,
    seal_pb2,
    spectators_pb2,
    tournaments_pb2,
    wallet_pb2,
)

ACCOUNT = account_pb2.DESCRIPTOR.services_by_name["AccountService"]
MATCHMAKING = matchmaking_pb2.DESCRIPTOR.services_by_name["MatchmakingService"]
PLAY = play_pb2.DESCRIPTOR.services_by_name["PlayService"]
WALLET = wallet_pb2.DESCRIPTOR.services_by_name["WalletService"]
HISTORY = history_pb2.DESCRIPTOR.services_by_name["HistoryService"]
SEAL = seal_pb2.DESCRIPTOR.services_by_name["SealService"]
TOURNAMENT = tournaments_pb2.DESCRIPTOR.services_by_name["TournamentService"]
SPECTATOR = spectators_pb2.DESCRIPTOR.services_by_name["SpectatorService"]
ADMIN = admin_pb2.DESCRIPTOR.services_by_name["AdminService"]
PORTAL = portal_pb2.DESCRIPTOR.services_by_name["PortalService"]

# Every call of these needs a role or a scope.
GUARDED = (ADMIN, PORTAL)
SERVICES = (ACCOUNT, MATCHMAKING, PLAY, WALLET, HISTORY, SEAL, SPECTATOR, TOURNAMENT, *GUARDED)


def request_class(method: MethodDescriptor) -> type[Message]:
    return GetMessageClass(method.input_type)


def response_class(method: MethodDescriptor) -> type[Message]:
    return GetMessageClass(method.output_type)


def path_of(method: MethodDescriptor) -> str:
    return f"/{method.containing_service.full_name}/{method.name}"
