"""Wires up the gateway."""

import asyncio
import os
import sys
from contextlib import suppress

from cardclash_gateway import metrics
from cardclash_gateway.admin.care import Care
from cardclash_gateway.admin.routes import admin_routes
from cardclash_gateway.admin.staff import Staff
from cardclash_gateway.admin.suspensions.handlers import Suspensions
from cardclash_gateway.backends import watch_backends
from cardclash_gateway.boards.handlers import TELL_S, Boards
from cardclash_gateway.edge.clients import Addresses
from cardclash_gateway.edge.limits import Limits
from cardclash_gateway.feed.webhooks.senders import CLAIM_S
from cardclash_gateway.feed.wiring import Feed
from cardclash_gateway.fees import FEES_POLL_S, Fees
from cardclash_gateway.forwarding import Forwarding
from cardclash_gateway.identity.directory import Directory
from cardclash_gateway.identity.handlers import PURGE_S, Accounts
from cardclash_gateway.identity.linked import LinkedAccounts
from cardclash_gateway.identity.oidc.provider import DUE_CHECK_S
from cardclash_gateway.identity.options import SignInOptions
from cardclash_gateway.identity.passwords import Passwords
from cardclash_gateway.identity.renames import POLL_S as RENAMES_POLL_S
from cardclash_gateway.identity.renames import Renames
from cardclash_gateway.identity.reserved import ReservedNames, read_banned
from cardclash_gateway.identity.revocations import POLL_S, Revocations
from cardclash_gateway.identity.sessions.handlers import Sessions
from cardclash_gateway.identity.sign_ups import SWEEP_S, SignUps
from cardclash_gateway.identity.tokens import Tokens
from cardclash_gateway.keys.handlers import Keys
from cardclash_gateway.keys.keyring import REFRESH_S, Keyring
from cardclash_gateway.notes.handlers import SAVE_S, Notes
from cardclash_gateway.own_account.lapsed.handlers import LapsedGuests
from cardclash_gateway.own_account.routes import own_account_routes
from cardclash_gateway.play.commands import Commands
from cardclash_gateway.play.doubts import Doubts
from cardclash_gateway.play.links import Links
from cardclash_gateway.play.notices import Messenger
from cardclash_gateway.play.open_streams import OpenStreams
from cardclash_gateway.replays.handlers import ReplayLinks
from cardclash_gateway.reports.handlers import MEASURE_S, Reports
from cardclash_gateway.routes import guarding_new_activities, player_routes
from cardclash_gateway.seals import seal_routes
from cardclash_gateway.settings import GatewaySettings
from cardclash_gateway.spectators.wiring import start_spectators
from cardclash_gateway.tournaments import tournament_routes, withdrawing_the_self_excluded
from cardclash_gateway.transport.dispatcher import Dispatcher
from cardclash_gateway.transport.grpc.server import GrpcServer
from cardclash_gateway.transport.http.server import WebServer
from cardclash_gateway.transport.http.silence import CHECK_S
from cardclash_gateway.transport.reporting import Reporter
from cardclash_link.timing import BEAT_S
from cardclash_proto.bus.v1.calls_pb2 import RollCall
from cardclash_proto.bus.v1.events_pb2 import Notices
from cardclash_proto.v1.spectators_pb2 import SpectateRequest
from cardclash_runtime.bus import subjects
from cardclash_runtime.errors import UnavailableError
from cardclash_runtime.service.life_cycle import Service, run_service, wait_for
from cardclash_runtime.settings import SettingsError, variable

_DRAIN_GRACE_S = 60
_LAST_CALLS_S = 5
_FORGET_LIMITS_S = 30
_FORGET_TOKENS_S = 120


async def serve(service: Service[GatewaySettings]) -> None:
    settings, db, bus = service.settings, service.db, service.bus
    if not settings.token_keys:
        raise SettingsError(f"{variable('token_keys')} is not set")
    tokens = Tokens(
        [key.get_secret_value() for key in settings.token_keys],
        settings.access_token_s,
        [key.get_secret_value() for key in settings.admin_keys],
    )
    limits = Limits(settings)
    directory = Directory(db)
    workers = Links(bus, service.id, settings.overload_lag_s, settings.link_interval_s)
    service.on_lag = workers.note_delay
    metrics.BEHIND.set_function(lambda: workers.is_behind)

    def is_busy() -> bool:
        return service.is_overloaded or workers.is_behind

    notes = Notes(db, bus)
    streams = OpenStreams(bus, workers, settings, is_busy, notes.stream_closed)
    revocations = Revocations(db, bus, settings.access_token_s, streams.close_sessions)
    sign_ups = SignUps(db, bus, limits, settings.welcome_grants_per_address)
    sessions = Sessions(db, tokens, settings.refresh_token_days)
    options = SignInOptions(settings)
    passwords, renames = Passwords(limits.wrong_passwords), Renames(db, settings.access_token_s)
    reserved = ReservedNames(read_banned(settings.banned_names_file))
    accounts = Accounts(db, sign_ups, sessions, revocations, limits, options, passwords, reserved)
    linked = LinkedAccounts(db, sign_ups, sessions, options.provider, reserved)
    reporter = Reporter()
    commands = Commands(
        bus,
        workers,
        limits,
        reporter.command_refused,
        notes,
        settings.max_waiting_calls,
        service.spawn,
    )
    forward = Forwarding(
        bus,
        streams,
        directory,
        renames,
        limits,
        lambda: is_busy() or workers.a_worker_is_overloaded,
    )
    keyring, keys = Keyring(db), Keys(db, bus, settings.token_keys[0].get_secret_value())
    staff = Staff(db, keyring, revocations)
    suspensions = Suspensions(db, bus, revocations, notes, settings.support_suspension_days)
    care = Care(db, bus, staff, settings.support_refund_coins)
    fees = Fees(bus, settings.fees, streams.tell_everyone)
    routes = player_routes(settings, options, accounts, linked, commands, forward, notes, fees)
    routes |= guarding_new_activities(routes, suspensions.unless_pending)
    routes |= seal_routes(bus, forward)
    routes |= admin_routes(
        db, bus, forward, suspensions, care, notes, staff, keys, accounts, linked
    )
    routes |= own_account_routes(service, staff, limits, revocations, passwords, renames, reserved)
    reports = Reports(db, bus, staff, settings.reports_per_day)
    routes |= reports.routes(forward)
    boards = Boards(db, bus)
    routes |= boards.routes(forward) | ReplayLinks(db, bus, directory, limits).routes()
    routes |= tournament_routes(forward, staff, suspensions)
    routes |= withdrawing_the_self_excluded(routes, revocations.departures)
    feed = Feed(service, is_busy)
    routes |= staff.routes(feed.calls)
    stream_routes = staff.stream_routes(feed.streams)
    spectators = await start_spectators(service, directory, limits, revocations, is_busy)
    stream_routes[SpectateRequest] = spectators.spectate
    addresses = Addresses(settings.trusted_proxies, settings.unlimited_addresses)
    dispatcher = Dispatcher(
        routes, stream_routes, streams, tokens, keyring, revocations, limits, addresses, reporter
    )
    grpc_server = GrpcServer(settings, dispatcher, commands)
    service.hidden_lag_s = grpc_server.write_lag.take_s

    await workers.listen()
    await revocations.listen()
    await suspensions.listen()
    await workers.mail.on(RollCall, streams.answer_roll_call, subjects.ROLL_CALL)
    messenger = Messenger(bus, workers.end.followers, streams.start_afresh)
    await workers.mail.on(Notices, messenger.take, *subjects.NOTICES)
    bus.on_reconnect.append(streams.bus_is_back)

    async def beat() -> None:
        streams.check_bus()
        streams.beat()
        await workers.beat(streams.can_seat_players)
        await grpc_server.report_health(service.is_ready)

    if options.provider:
        service.every(DUE_CHECK_S, options.provider.keep_current)
    await wait_for("the database", revocations.poll)
    await wait_for("the database", suspensions.read_waiting)
    service.spawn(fees.asking.run())
    service.every(FEES_POLL_S, fees.poll)
    await grpc_server.start()
    web_server = WebServer(
        settings, dispatcher, commands, workers.note_delay, options.page_may_call
    )
    service.spawn(web_server.run())
    service.every(CHECK_S, web_server.check_connections)
    service.spawn(workers.run())
    service.spawn(streams.report_presence())
    service.spawn(sign_ups.wallets.run())
    service.spawn(watch_backends(bus, service.health, settings.sweep_s))
    service.every(BEAT_S, beat)
    service.every(BEAT_S, Doubts(bus, workers, directory).look_up)
    service.every(BEAT_S, messenger.check_late)
    service.every(SAVE_S, notes.save)
    service.every(CLAIM_S, feed.senders.claim)
    service.every(POLL_S, revocations.poll)
    service.every(POLL_S, suspensions.poll)
    service.every(REFRESH_S, keyring.refresh)
    service.every(RENAMES_POLL_S, renames.poll)
    service.every(SWEEP_S, sign_ups.sweep)
    service.every(MEASURE_S, reports.measure)
    service.every(TELL_S, boards.tell_visibility)
    service.every(PURGE_S, accounts.purge)
    service.every(PURGE_S, LapsedGuests(db, bus).purge)
    service.every(_FORGET_LIMITS_S, limits.forget_idle)
    service.every(_FORGET_TOKENS_S, tokens.forget)
    await service.until_signalled()

    spectators.stop()
    stopped = asyncio.gather(
        grpc_server.stop(_DRAIN_GRACE_S), web_server.stop(), feed.senders.hand_over()
    )
    await streams.hand_over(service.hurried)
    await workers.flush()
    await asyncio.wait([stopped], timeout=0.2 if service.hurried.is_set() else _LAST_CALLS_S)
    await bus.flush()
    with suppress(UnavailableError, TimeoutError):
        await asyncio.wait_for(notes.save(), SAVE_S)


def main() -> None:
    if sys.platform == "linux":
        # gRPC's threads inherit this, and then do not interrupt the event loop for each message.
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    run_service("gateway", GatewaySettings, serve)
