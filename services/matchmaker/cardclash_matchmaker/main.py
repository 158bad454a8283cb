"""Wires up the matchmaker."""

from functools import partial
from random import SystemRandom

from cardclash_matchmaker import purge, withdrawals
from cardclash_matchmaker.admission.availability import Availability
from cardclash_matchmaker.admission.handlers import Admission
from cardclash_matchmaker.catalog import Catalog
from cardclash_matchmaker.decks.handlers import Decks
from cardclash_matchmaker.export.store import HOLDINGS
from cardclash_matchmaker.lifecycle.handlers import Lifecycle
from cardclash_matchmaker.lifecycle.pairer import Pairer
from cardclash_matchmaker.lifecycle.recovery import Recovery
from cardclash_matchmaker.lifetimes.handlers import after_unfriending
from cardclash_matchmaker.lobbies.changes import close_unpaid
from cardclash_matchmaker.lobbies.entry import LobbyEntry
from cardclash_matchmaker.lobbies.handlers import Lobbies
from cardclash_matchmaker.lobbies.starter import LobbyStarter
from cardclash_matchmaker.overdue import Overdue
from cardclash_matchmaker.pair_cap.handlers import PairCap
from cardclash_matchmaker.players.erasure import Eraser
from cardclash_matchmaker.players.presence import ASK_EVERY_S, PresenceTracker
from cardclash_matchmaker.players.snapshots import Snapshots
from cardclash_matchmaker.queue.handlers import Queue
from cardclash_matchmaker.queue.pools import Pools
from cardclash_matchmaker.queue.ratings import Ratings
from cardclash_matchmaker.queue.tickets import return_to_queue
from cardclash_matchmaker.settings import MatchmakerSettings
from cardclash_matchmaker.social.handlers import Friends
from cardclash_matchmaker.spectating.handlers import Spectating
from cardclash_matchmaker.tournaments.departures import after_block
from cardclash_matchmaker.tournaments.director import Director
from cardclash_matchmaker.tournaments.endings import close_matches
from cardclash_matchmaker.tournaments.entries import Entries
from cardclash_matchmaker.tournaments.making import Making
from cardclash_matchmaker.tournaments.pools import PrizePools
from cardclash_matchmaker.tournaments.reading import Reading
from cardclash_matchmaker.tournaments.starter import TournamentStarter
from cardclash_matchmaker.tournaments.wiring import answer_tournament_calls
from cardclash_proto.bus.v1 import calls_pb2, events_pb2
from cardclash_proto.bus.v1.admin_pb2 import ForgetPlayer, GetPairing
from cardclash_proto.bus.v1.boards_pb2 import GetFriendIds
from cardclash_proto.v1 import admin_pb2, decks_pb2, fees_pb2, friends_pb2, lobby_pb2, queue_pb2
from cardclash_runtime.bus import subjects
from cardclash_runtime.service.life_cycle import Service, run_service, wait_for
from cardclash_runtime.service.personal import Holdings

_LOOK_AGAIN_S = 0.3


async def serve(service: Service[MatchmakerSettings]) -> None:
    settings, db, bus, outbox = service.settings, service.db, service.bus, service.outbox
    catalog = Catalog(settings)
    availability = Availability(db, settings, lambda: service.is_overloaded)
    pairer = Pairer(catalog, settings.pairing_life_s, SystemRandom())
    requeue = partial(return_to_queue, settings.house_wait_s)
    lifecycle = Lifecycle(outbox, bus, settings.cooldown_s, requeue, close_unpaid, close_matches)
    recovery = Recovery(outbox, service.inbox, bus, settings.sweep_s)
    admission = Admission(db, bus, availability, lifecycle.close_ended)
    decks = Decks(outbox, catalog, settings.max_decks)
    pools = Pools(outbox, catalog, pairer, availability)
    ratings = Ratings(bus, db, service.spawn)
    queue = Queue(outbox, settings, decks, admission, pairer, pools, ratings)
    cap = PairCap(settings.pair_coins_per_day)
    starter = LobbyStarter(outbox, catalog, pairer, availability, settings.friend_xp_per_day, cap)
    entry = LobbyEntry(outbox, bus, settings, decks, admission, starter, cap)
    lobbies = Lobbies(outbox, starter, cap)
    friends = Friends(outbox, settings.max_friends, after_block, after_unfriending)
    snapshots = Snapshots(outbox)
    presence = PresenceTracker(outbox, bus, settings.ticket_grace_s)
    prizes = PrizePools(outbox, bus)
    making = Making(outbox, prizes, availability, cap, settings.tournament_countdown_s)
    entries = Entries(outbox, prizes, decks, admission, availability, cap)
    rounds = TournamentStarter(settings, catalog, pairer, availability)
    director = Director(outbox, bus, rounds, prizes, making, lifecycle.ended)

    async def list_stuck(
        request: admin_pb2.ListStuckRequest, caller: calls_pb2.Caller
    ) -> admin_pb2.ListStuckResponse:
        answer = await recovery.list_stuck(request, caller)
        answer.stuck.extend(await director.stuck(request.older_than_s))
        return answer

    service.inbox.on(subjects.POT_REFUSED, events_pb2.PotRefused, lifecycle.refused)
    service.inbox.on(subjects.MATCH_ENDED, events_pb2.MatchEnded, lifecycle.ended)
    answer = service.calls.answer
    answer(queue_pb2.JoinQueueRequest, queue.join)
    answer(queue_pb2.CancelQueueRequest, queue.cancel)
    answer(queue_pb2.StartPracticeRequest, queue.practise)
    answer(lobby_pb2.CreateLobbyRequest, entry.create)
    answer(lobby_pb2.PreviewLobbyRequest, entry.preview)
    answer(lobby_pb2.JoinLobbyRequest, entry.join)
    answer(lobby_pb2.RematchRequest, entry.rematch)
    answer(lobby_pb2.SetTeamsRequest, lobbies.set_teams)
    answer(lobby_pb2.CancelLobbyRequest, lobbies.cancel)
    answer(lobby_pb2.InviteRequest, lobbies.invite)
    answer(lobby_pb2.DeclineInvitationRequest, lobbies.decline)
    answer(calls_pb2.Befriend, friends.add)
    answer(friends_pb2.RemoveFriendRequest, friends.remove)
    answer(friends_pb2.BlockRequest, friends.block)
    answer(friends_pb2.UnblockRequest, friends.unblock)
    Spectating(db, friends.list).answer_on(service.calls)
    answer(GetFriendIds, friends.ids, carrier=calls_pb2.ListPauses)
    answer(decks_pb2.ListCardsRequest, decks.list_cards)
    answer(decks_pb2.SaveDeckRequest, decks.save)
    answer(decks_pb2.ListDecksRequest, decks.list_decks)
    answer(decks_pb2.ChooseDeckRequest, decks.choose, carrier=calls_pb2.ListPauses)
    answer(decks_pb2.DeleteDeckRequest, decks.delete)
    answer(calls_pb2.GetActivity, snapshots.activity)
    answer(calls_pb2.GetStanding, snapshots.standing)
    answer(calls_pb2.SetPause, availability.set_pause)
    answer(calls_pb2.ListPauses, availability.list_pauses)
    answer(fees_pb2.GetFeesRequest, availability.fees.get, carrier=calls_pb2.ListPauses)
    answer(fees_pb2.SetFeesRequest, availability.fees.set, carrier=calls_pb2.ListPauses)
    answer(admin_pb2.ListStuckRequest, list_stuck)
    answer(GetPairing, recovery.pairing, carrier=calls_pb2.ListPauses)
    answer(ForgetPlayer, Eraser(outbox).forget)
    answer_tournament_calls(service.calls, making, entries, Reading(db), prizes)
    Holdings(service.db, HOLDINGS).answer_on(service.calls)

    async def look_again() -> None:
        await availability.refresh()
        if availability.load.tournaments_are_due:
            director.wake()
        await pools.look_again()
        await starter.look_again()

    await wait_for("the database", availability.refresh)
    service.spawn(queue.joins.run())
    service.spawn(presence.record_reports())
    await service.start_backend()
    service.every(_LOOK_AGAIN_S, look_again)
    service.every(0, director.tend_when_woken)
    service.every(settings.sweep_s, director.measure)
    service.every(withdrawals.SWEEP_S, withdrawals.Withdrawals(outbox, availability).sweep)
    service.every(ASK_EVERY_S, presence.ask_gateways)
    service.every(settings.sweep_s, recovery.sweep)
    unpaired = Overdue("pairing", partial(pools.overdue_s, settings.ticket_grace_s))
    service.every(settings.sweep_s, unpaired.measure)
    service.every(settings.sweep_s, Overdue("hosting", recovery.overdue_s).measure)
    service.every(settings.sweep_s, catalog.reload)
    service.every(purge.PURGE_S, lambda: purge.purge(db))
    await service.until_signalled()
    await service.finish_backend()


def main() -> None:
    run_service("matchmaker", MatchmakerSettings, serve)
