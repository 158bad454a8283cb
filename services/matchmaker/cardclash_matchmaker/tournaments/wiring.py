"""Which handler answers each call about tournaments."""

from functools import partial

from cardclash_matchmaker.tournaments.entries import Entries
from cardclash_matchmaker.tournaments.making import Making
from cardclash_matchmaker.tournaments.pools import PrizePools
from cardclash_matchmaker.tournaments.reading import Reading
from cardclash_proto.bus.v1.calls_pb2 import ListPauses
from cardclash_proto.bus.v1.pools_pb2 import GetPoolStates
from cardclash_proto.v1 import tournaments_pb2 as api
from cardclash_runtime.bus.calls import Calls


def answer_tournament_calls(
    calls: Calls, making: Making, entries: Entries, reading: Reading, pools: PrizePools
) -> None:
    answer = partial(calls.answer, carrier=ListPauses)
    answer(api.HostTournamentRequest, making.host)
    answer(api.ScheduleTournamentRequest, making.schedule)
    answer(api.ListTournamentRepeatsRequest, making.list_repeats)
    answer(api.StopTournamentRepeatRequest, making.stop_repeat)
    answer(api.EnterTournamentRequest, entries.enter)
    answer(api.WithdrawFromTournamentRequest, entries.withdraw)
    answer(api.CancelTournamentRequest, entries.cancel)
    answer(api.CallOffTournamentRequest, entries.call_off)
    answer(api.ListTournamentsRequest, reading.visible)
    answer(api.FindTournamentsRequest, reading.find)
    answer(api.GetTournamentRequest, reading.get)
    answer(api.ReviewTournamentRequest, reading.review)
    answer(api.GetTournamentLogRequest, reading.log)
    answer(api.GetTournamentRecordRequest, reading.record)
    calls.answer(GetPoolStates, pools.states)
