"""The real handlers on PostgreSQL, under seeded runs of everything that a player can do."""

import asyncio
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import combinations
from random import Random

import pytest
from sqlalchemy import delete, select

from cardclash import Mode
from cardclash_matchmaker import tables
from cardclash_matchmaker.activities import store as activities
from cardclash_matchmaker.activities.model import Entrant
from cardclash_matchmaker.admission.availability import Availability
from cardclash_matchmaker.admission.handlers import Admission
from cardclash_matchmaker.catalog import Catalog
from cardclash_matchmaker.decks.handlers import Decks
from cardclash_matchmaker.lifecycle import store as lifecycle
from cardclash_matchmaker.lifecycle.handlers import Lifecycle
from cardclash_matchmaker.lifecycle.pairer import Pairer
from cardclash_matchmaker.lifetimes.handlers import (
    after_block,
    after_log_out,
    after_suspension,
    after_unfriending,
)
from cardclash_matchmaker.lobbies import store as lobby_store
from cardclash_matchmaker.lobbies.changes import close_unpaid
from cardclash_matchmaker.lobbies.entry import LobbyEntry
from cardclash_matchmaker.lobbies.handlers import Lobbies
from cardclash_matchmaker.lobbies.starter import LobbyStarter
from cardclash_matchmaker.pair_cap.handlers import PairCap
from cardclash_matchmaker.players.erasure import Eraser
from cardclash_matchmaker.queue import store as queue
from cardclash_matchmaker.queue.model import Application
from cardclash_matchmaker.queue.pools import Pools
from cardclash_matchmaker.settings import MatchmakerSettings
from cardclash_matchmaker.social.handlers import Friends
from cardclash_matchmaker.tournaments.endings import close_matches
from cardclash_proto.bus.v1.admin_pb2 import ForgetPlayer
from cardclash_proto.bus.v1.calls_pb2 import Befriend, Caller
from cardclash_proto.bus.v1.events_pb2 import Notices, PotRefused
from cardclash_proto.v1 import friends_pb2
from cardclash_proto.v1 import lobby_pb2 as api
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.errors import ApiError, reason_name, reason_number
from cardclash_runtime.ids import first_id_at, new_id, now_ms
from tests.matchmaker.formats import FOR_TWO
from tests.support.match_status import match_service_on
from tests.support.services import bus_of

SEEDS, STEPS, PLAYERS = 5, 90, 6
# Free, so that no wallet is asked.
FORMATS = {2: Mode.BLIND.at_fee(0), 4: Mode.TWO_VS_TWO.at_fee(0)}
OPEN_LOBBIES = (
    select(*lobby_store.LOBBY).where(tables.lobbies.c.is_open).order_by(tables.lobbies.c.expires_at)
)


class Matchmaker:
    """Nobody is connected unless a test says so, so a full lobby stays open."""

    def __init__(self, db, bus, matches):
        self.db, self.matches = db, matches
        self.outbox = outbox = Outbox(db, "matchmaker")
        settings = MatchmakerSettings()
        catalog, availability = Catalog(settings), Availability(db, settings, lambda: False)
        pairer, decks = Pairer(catalog, 30, Random(1)), Decks(outbox, catalog, 1)
        self.lifecycle = Lifecycle(outbox, bus, 0, None, close_unpaid, close_matches)
        admission = Admission(db, bus, availability, self.lifecycle.close_ended)
        cap = PairCap(None)
        self.starter = LobbyStarter(outbox, catalog, pairer, availability, 0, cap)
        self.entry = LobbyEntry(outbox, bus, settings, decks, admission, self.starter, cap)
        self.lobbies = Lobbies(outbox, self.starter, cap)
        self.friends = Friends(outbox, 100, after_block, after_unfriending)
        self.pools = Pools(outbox, catalog, pairer, availability)
        self.deck_id = catalog.cards.starter_decks[0].id

    def _deck(self, seats):
        return self.deck_id if seats == 4 else ""

    async def host(self, player, seats=2):
        request = api.CreateLobbyRequest(format=FORMATS[seats], deck_id=self._deck(seats))
        return (await self.entry.create(request, Caller(player_id=player))).lobby

    async def join(self, player, code, seats=2):
        request = api.JoinLobbyRequest(code=code, fee=0, deck_id=self._deck(seats))
        await self.entry.join(request, Caller(player_id=player))

    def have_played(self, players):
        ended = self.matches.answer.ended.add()
        summary = ended.summary
        summary.id = first_id_at(now_ms() - 60_000)[:-12] + new_id()[-12:]  # begun a minute ago
        summary.ending.ended_at_ms = now_ms()
        summary.format.CopyFrom(FORMATS[len(players)])
        for player in players:
            summary.players.add(id=player)
        return summary.id

    async def rematch(self, player, match_id, seats=2):
        request = api.RematchRequest(match_id=match_id, fee=0, deck_id=self._deck(seats))
        await self.entry.rematch(request, Caller(player_id=player))

    async def befriend(self, one, other):
        for me, them in ((one, other), (other, one)):
            await self.friends.add(Befriend(player_id=them), Caller(player_id=me))

    async def invite(self, host, lobby_id, player):
        request = api.InviteRequest(lobby_id=lobby_id, player_id=player)
        await self.lobbies.invite(request, Caller(player_id=host))

    async def decline(self, player, lobby_id):
        request = api.DeclineInvitationRequest(lobby_id=lobby_id)
        await self.lobbies.decline(request, Caller(player_id=player))

    async def leave(self, player, lobby_id):
        await self.lobbies.cancel(
            api.CancelLobbyRequest(lobby_id=lobby_id), Caller(player_id=player)
        )

    async def unfriend(self, player, friend):
        request = friends_pb2.RemoveFriendRequest(player_id=friend)
        await self.friends.remove(request, Caller(player_id=player))

    async def block(self, blocker, blocked):
        request = friends_pb2.BlockRequest(player_id=blocked)
        await self.friends.block(request, Caller(player_id=blocker))

    async def unblock(self, blocker, blocked):
        request = friends_pb2.UnblockRequest(player_id=blocked)
        await self.friends.unblock(request, Caller(player_id=blocker))

    async def log_out(self, player):
        async with self.outbox.transaction() as tx:
            await after_log_out(tx, player)

    async def suspend(self, player):
        async with self.outbox.transaction() as tx:
            await after_suspension(tx, player)

    async def erase(self, player):
        await Eraser(self.outbox).forget(ForgetPlayer(), Caller(player_id=player))

    async def queue(self, player):
        asked = Application(Entrant(player, "x"), False, new_id(), 0, FOR_TWO)
        await queue.issue(self.db, {new_id(): asked}, house_wait_s=600)

    async def play_quick_matches(self, players):
        """Returns the players of each."""
        async with self.outbox.transaction() as tx:
            await activities.mark_seen(tx.sql, dict.fromkeys(players, True))
            tickets = await self.pools.pair(tx, [FOR_TWO])
            await activities.mark_seen(tx.sql, dict.fromkeys(players, False))
            match_ids = await lifecycle.close(tx.sql, {ticket.match_id for ticket in tickets})
        return [{t.player_id for t in tickets if t.match_id == id} for id in match_ids]

    async def told(self):
        """Each player and update since the last time."""
        taking = delete(tables.outbox).returning(*tables.outbox.c)
        rows = await self.db.fetch(taking)
        bodies = (row.body for row in rows if row.subject == subjects.MATCHMAKER_NOTICES)
        return [(n.player_id, n.update) for b in bodies for n in Notices.FromString(b).notices]


@pytest.fixture
async def matchmaker(servers, db):
    async with bus_of(servers, "matchmaker") as bus, match_service_on(servers) as matches:
        yield Matchmaker(db, bus, matches)


class Run:
    """Keeps its own record of the blocks and suspensions, and holds the database against it."""

    def __init__(self, matchmaker, seed, seen):
        self.matchmaker, self.draw, self.seen = matchmaker, Random(seed), seen
        self.players = [new_id() for _ in range(PLAYERS)]
        self.blocks, self.barred, self.played = [], set(), {}
        self.lobbies, self.invitations, self.tickets = {}, set(), set()
        self.asked = {}

    async def step(self):
        weights = {
            self.host: 3, self.join: 6, self.invite: 5, self.decline: 1, self.leave: 1,
            self.queue: 3, self.pair: 1, self.rematch: 3,
            self.block: 4, self.unblock: 3, self.depart: 3, self.unfriend: 1,
        }  # fmt: skip
        [act] = self.draw.choices(list(weights), list(weights.values()))
        with suppress(ApiError):
            await act(*self.draw.sample(self.players, 2))
        await self.look()

    def any_lobby(self):
        if not self.lobbies:
            raise ApiError("NO_SUCH_LOBBY", "nobody is hosting")
        return self.draw.choice(list(self.lobbies.values()))

    async def host(self, me, _):
        await self.matchmaker.host(me, self.draw.choice((2, 4, 4)))

    async def join(self, me, _):
        lobby = self.any_lobby()
        await self.matchmaker.join(me, lobby.code, lobby.format.seats)

    async def invite(self, me, _):
        lobby = self.any_lobby()
        await self.matchmaker.befriend(lobby.host_id, me)
        await self.matchmaker.invite(lobby.host_id, lobby.id, me)

    async def decline(self, me, _):
        await self.matchmaker.decline(me, self.any_lobby().id)

    async def leave(self, me, _):
        await self.matchmaker.leave(me, self.any_lobby().id)

    async def queue(self, me, _):
        await self.matchmaker.queue(me)

    async def pair(self, *_):
        for people in await self.matchmaker.play_quick_matches(self.players):
            assert not self.any_block(people)

    async def rematch(self, me, _):
        if not self.played or self.draw.random() < 0.6:
            others = self.draw.sample(
                [p for p in self.players if p != me], self.draw.choice((1, 3))
            )
            self.played[self.matchmaker.have_played([me, *others])] = [me, *others]
        match_id, players = self.draw.choice(list(self.played.items())[-2:])
        if able := [player for player in players if player not in self.barred]:
            await self.matchmaker.rematch(self.draw.choice(able), match_id, len(players))

    async def block(self, me, other):
        await self.matchmaker.block(me, other)
        self.blocks.append((me, other))
        await self.only_theirs_has_ended("block", me, other)

    async def unfriend(self, me, other):
        host = self.any_lobby().host_id
        pair = self.draw.sample([host, other if me == host else me], 2)
        seated = {id: lobby.members for id, lobby in self.lobbies.items()}
        staying = {
            (id, invited)
            for id, invited in self.invitations
            if self.lobbies[id].rematch_of or {self.lobbies[id].host_id, invited} != set(pair)
        }
        await self.matchmaker.unfriend(*pair)
        await self.look()
        assert self.invitations == staying
        assert {id: lobby.members for id, lobby in self.lobbies.items()} == seated

    async def unblock(self, *_):
        if self.blocks:
            pair = self.draw.choice(self.blocks)
            self.blocks = [other for other in self.blocks if other != pair]
            await self.matchmaker.unblock(*pair)

    async def depart(self, me, _):
        how = self.draw.choice(("log_out", "suspend", "erase"))
        await getattr(self.matchmaker, how)(me)
        await self.only_theirs_has_ended("departure", me)
        assert me not in self.tickets
        assert all(me not in self.needs(lobby) for lobby in self.lobbies.values())
        assert all(me != player for _, player in self.invitations)
        if how != "log_out":
            self.barred.add(me)
            self.players[self.players.index(me)] = new_id()

    def needs(self, lobby):
        return {*lobby.member_ids, *self.played.get(lobby.rematch_of, ())}

    def any_block(self, players):
        return any({(a, b), (b, a)} & {*self.blocks} for a, b in combinations(players, 2))

    async def only_theirs_has_ended(self, cause, *players):
        lobbies, invitations, tickets = self.lobbies, self.invitations, self.tickets
        asked = self.asked
        await self.look()
        for gone in tickets - self.tickets:
            assert (gone,) == players
            self.seen[cause, "ticket"] += 1
        for lobby in lobbies.values():
            if lobby.id not in self.lobbies:
                assert lobby.rematch_of or (lobby.host_id,) == players
                assert set(players) <= self.needs(lobby) | asked[lobby.id]
                self.seen[cause, "rematch" if lobby.rematch_of else "lobby"] += 1
                continue
            if freed := set(lobby.member_ids) - set(self.lobbies[lobby.id].member_ids):
                assert len(freed) == 1 and freed <= set(players) <= set(lobby.member_ids)
                self.seen[cause, "seat"] += 1
            for _, gone in (i for i in invitations - self.invitations if i[0] == lobby.id):
                assert set(players) in ({gone}, {gone, lobby.host_id})
                self.seen[cause, "invitation"] += 1

    async def look(self):
        db = self.matchmaker.db
        rows = await db.fetch(OPEN_LOBBIES)
        self.lobbies = {(lobby := lobby_store.lobby_of(row)).id: lobby for row in rows}
        rows = await db.fetch(select(tables.invitations))
        self.invitations = {(row.lobby_id, row.player_id) for row in rows if row.pending}
        self.asked = defaultdict(set)
        for row in rows:
            self.asked[row.lobby_id].add(row.player_id)
        rows = await db.fetch(select(tables.activities))
        self.tickets = {row.player_id for row in rows if row.ticket_id}

        seats = {(lobby.id, id) for lobby in self.lobbies.values() for id in lobby.member_ids}
        assert seats == {(row.lobby_id, row.player_id) for row in rows if row.lobby_id}
        shown = {(lobby.id, id) for lobby in self.lobbies.values() for id in lobby.invited_ids}
        assert shown == self.invitations
        for lobby in self.lobbies.values():
            assert not {*lobby.declined_ids} & {*lobby.invited_ids, *lobby.member_ids}
            assert not self.any_block(lobby.member_ids)
            assert not self.any_block(self.played.get(lobby.rematch_of, ()))
            assert not self.needs(lobby) & self.barred
        for lobby_id, player in self.invitations:
            assert not self.any_block([self.lobbies[lobby_id].host_id, player])


async def test_nothing_outlives_what_it_rests_on_and_nothing_else_ends(matchmaker):
    seen = Counter()
    for seed in range(SEEDS):
        run = Run(matchmaker, seed, seen)
        try:
            for _ in range(STEPS):
                await run.step()
        except AssertionError as error:
            error.add_note(f"seed {seed}")
            raise
        for player in run.players:
            await matchmaker.log_out(player)
    both = {
        (cause, kind)
        for cause in ("block", "departure")
        for kind in ("seat", "invitation", "rematch")
    }
    assert set(seen) == both | {("departure", "lobby"), ("departure", "ticket")}


async def test_a_block_that_races_a_join_never_leaves_the_two_at_one_table(matchmaker, db):
    for _ in range(10):
        host, one, other = new_id(), new_id(), new_id()
        lobby = await matchmaker.host(host, 4)
        joins = (matchmaker.join(guest, lobby.code, 4) for guest in (one, other))
        results = await asyncio.gather(*joins, matchmaker.block(one, other), return_exceptions=True)
        assert {error.reason for error in results if error} <= {"BLOCKED"}
        assert len({one, other} & set((await lobby_store.lock(db, lobby.id)).member_ids)) == 1


async def test_quick_match_passes_over_a_blocked_player_for_the_next(matchmaker):
    players = first, blocked, third = new_id(), new_id(), new_id()
    await matchmaker.block(blocked, first)
    for player in players:
        await matchmaker.queue(player)
    assert await matchmaker.play_quick_matches(players) == [{first, third}]


async def test_a_block_ends_an_invitation_for_both_whoever_makes_it(matchmaker):
    for host_blocks in (True, False):
        host, friend = new_id(), new_id()
        await matchmaker.befriend(host, friend)
        await matchmaker.invite(host, (await matchmaker.host(host)).id, friend)
        await matchmaker.told()

        await matchmaker.block(*((host, friend) if host_blocks else (friend, host)))

        told = {who: u.invitation.state for who, u in await matchmaker.told() if u.invitation.state}
        assert told == dict.fromkeys((host, friend), api.INVITATION_STATE_ENDED)


async def test_a_friend_who_declines_is_invited_again_at_once_and_then_once_a_minute(
    matchmaker, servers
):
    host, friend = new_id(), new_id()
    await matchmaker.befriend(host, friend)
    lobby = await matchmaker.host(host)

    async def invite_twice_and_decline():
        await matchmaker.told()
        for _ in range(2):
            await matchmaker.invite(host, lobby.id, friend)
        (to_host, seen), (to_friend, sent) = await matchmaker.told()
        assert (to_host, seen.lobby.invited_ids, seen.lobby.declined_ids) == (host, [friend], [])
        assert (to_friend, sent.invitation.state) == (friend, api.INVITATION_STATE_PENDING)
        await matchmaker.decline(friend, lobby.id)

    await invite_twice_and_decline()
    await invite_twice_and_decline()
    with pytest.raises(ApiError) as refusal:
        await matchmaker.invite(host, lobby.id, friend)
    assert refusal.value.reason == "RATE_LIMITED" and 0 < refusal.value.retry_after_s <= 60
    servers.admin_sql("UPDATE matchmaker.invitations SET sent_at = sent_at - interval '60 s'")
    await invite_twice_and_decline()


@pytest.mark.parametrize("how", ["suspend", "erase"])
async def test_a_suspended_or_erased_player_cannot_be_asked_for_a_rematch(matchmaker, how):
    asker, gone = new_id(), new_id()
    match_id = matchmaker.have_played([asker, gone])
    await getattr(matchmaker, how)(gone)
    with pytest.raises(ApiError) as refusal:
        await matchmaker.rematch(asker, match_id)
    assert refusal.value.reason == "NO_REMATCH"


async def test_only_the_member_whose_pot_was_refused_is_told_why(matchmaker):
    host, guest = new_id(), new_id()
    lobby = await matchmaker.host(host)
    await matchmaker.join(guest, lobby.code)
    async with matchmaker.outbox.transaction() as tx:
        await activities.mark_seen(tx.sql, {host: True, guest: True})
        started = await matchmaker.starter.start_if_ready(
            tx, await lobby_store.lock(tx.sql, lobby.id)
        )
    await matchmaker.told()

    reasons = {f"player:{guest}": reason_number("LOSS_LIMIT_REACHED")}
    await matchmaker.lifecycle.refused([PotRefused(match_id=started.match_id, reasons=reasons)])

    told = {who: reason_name(update.lobby.reason) for who, update in await matchmaker.told()}
    assert told == {host: "OTHER_CANNOT_PAY", guest: "LOSS_LIMIT_REACHED"}
