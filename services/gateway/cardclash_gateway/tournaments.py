"""The routes of TournamentService, and staff's calls about tournaments. The matchmaker answers."""

from google.protobuf.message import Message

from cardclash_gateway.admin.model import require_reason
from cardclash_gateway.admin.staff import Staff
from cardclash_gateway.admin.suspensions.handlers import Suspensions
from cardclash_gateway.edge.clients import Client
from cardclash_gateway.edge.route import Handle, Route, Routes
from cardclash_gateway.forwarding import Forwarding
from cardclash_gateway.identity.departures import Departures
from cardclash_proto.bus.v1.calls_pb2 import DEPARTURE_SELF_EXCLUDED, ListPauses
from cardclash_proto.v1 import tournaments_pb2 as api
from cardclash_proto.v1.care_pb2 import ExcludeSelfRequest


def tournament_routes(forward: Forwarding, staff: Staff, suspensions: Suspensions) -> Routes:
    def ask(response: type[Message]) -> Handle:
        return forward.with_names(forward.to("matchmaker", response, carrier=ListPauses))

    def begin(response: type[Message]) -> Handle:
        return suspensions.unless_pending(forward.unless_overloaded(ask(response)))

    async def call_off(request: api.CallOffTournamentRequest, client: Client) -> Message:
        require_reason(request.reason)
        return await ask(api.CallOffTournamentResponse)(request, client)

    of_players: dict[type[Message], Handle] = {
        api.ListTournamentsRequest: ask(api.ListTournamentsResponse),
        api.GetTournamentRequest: ask(api.GetTournamentResponse),
        api.HostTournamentRequest: begin(api.HostTournamentResponse),
        api.CancelTournamentRequest: ask(api.CancelTournamentResponse),
        api.EnterTournamentRequest: begin(api.EnterTournamentResponse),
        api.WithdrawFromTournamentRequest: ask(api.WithdrawFromTournamentResponse),
        api.GetTournamentLogRequest: ask(api.GetTournamentLogResponse),
    }
    of_staff: dict[type[Message], Handle] = {
        api.ScheduleTournamentRequest: ask(api.ScheduleTournamentResponse),
        api.FindTournamentsRequest: ask(api.FindTournamentsResponse),
        api.ReviewTournamentRequest: ask(api.ReviewTournamentResponse),
        api.CallOffTournamentRequest: call_off,
        api.ListTournamentRepeatsRequest: ask(api.ListTournamentRepeatsResponse),
        api.StopTournamentRepeatRequest: ask(api.StopTournamentRepeatResponse),
        api.GetTournamentRecordRequest: ask(api.GetTournamentRecordResponse),
    }
    return {kind: Route(handle) for kind, handle in of_players.items()} | staff.routes(of_staff)


def withdrawing_the_self_excluded(routes: Routes, departures: Departures) -> Routes:
    """The wallet refuses new entries. Those already paid for are the matchmaker's to hand back."""
    exclude = routes[ExcludeSelfRequest].handle

    async def exclude_and_withdraw(request: ExcludeSelfRequest, client: Client) -> Message:
        response = await exclude(request, client)
        await departures.tell(client.identity.player_id, DEPARTURE_SELF_EXCLUDED)
        return response

    return {ExcludeSelfRequest: Route(exclude_and_withdraw)}
