"""Joining and leaving the queue, and starting practice. Each gives a ticket."""

from typing import NamedTuple

from cardclash_cards.card_set import Counts
from cardclash_matchmaker import activities
from cardclash_matchmaker.activities import Beginning, Entrant
from cardclash_matchmaker.admission.handlers import Admission, Applicant, patiently, raced
from cardclash_matchmaker.catalog import Catalog, check_game
from cardclash_matchmaker.decks.handlers import Decks
from cardclash_matchmaker.lifecycle import pairings
from cardclash_matchmaker.queue import tickets
from cardclash_matchmaker.queue.pools import Pools, match_tickets
from cardclash_matchmaker.settings import MatchmakerSettings
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.bus.v1.events_pb2 import Pairing
from cardclash_proto.v1 import queue_pb2 as api
from cardclash_proto.v1.common_pb2 import MATCH_KIND_PRACTICE, Format
from cardclash_runtime.batcher import Batcher
from cardclash_runtime.bus.outbox import Outbox, Transaction
from cardclash_runtime.database.connections import Row, columns
from cardclash_runtime.errors import ApiError, invalid
from cardclash_runtime.ids import new_id


class Wish(NamedTuple):
    caller: Caller
    request_id: str
    digest: int
    format: Format
    deck: Counts | ApiError | None  # the error counts only if this is no retry
    practice_bot: str = ""

    @property
    def key(self) -> tuple[str, str]:
        return self.caller.player_id, self.request_id


class Queue:
    def __init__(
        self,
        outbox: Outbox,
        settings: MatchmakerSettings,
        catalog: Catalog,
        decks: Decks,
        admission: Admission,
        pairer: pairings.Pairer,
        pools: Pools,
    ) -> None:
        self._outbox = outbox
        self._house_wait_s = settings.house_wait_s
        self._catalog = catalog
        self._decks = decks
        self._admission = admission
        self._pairer = pairer
        self._pools = pools
        self.joins: Batcher[Wish, api.Ticket] = Batcher(self._grant, settings.batch_interval_s)

    async def join(self, request: api.JoinQueueRequest, caller: Caller) -> api.JoinQueueResponse:
        self._catalog.check_format(request.format, may_be_free=False)
        wish = await self._wish(request, caller)
        return api.JoinQueueResponse(ticket=await patiently(lambda: self.joins.submit(wish)))

    async def practise(
        self, request: api.StartPracticeRequest, caller: Caller
    ) -> api.StartPracticeResponse:
        check_game(request.format)
        if request.format.fee:
            raise ApiError("INVALID_FEE", "practice is free, so format.fee must be 0 or absent")
        if request.level not in api.BotLevel.values():
            raise invalid("level is unknown")
        request.format.fee = 0
        game = pairings.game_of(request.format)
        bot = game.strong_bot if request.level == api.BOT_LEVEL_STRONG else game.easy_bot
        wish = (await self._wish(request, caller))._replace(practice_bot=bot)

        # Not batched with the paid ones, which wait when the wallet does.
        async def attempt() -> api.Ticket:
            [granted] = await self._grant([wish])
            if isinstance(granted, ApiError):
                raise granted
            return granted

        return api.StartPracticeResponse(ticket=await patiently(attempt))

    async def _wish(
        self, request: api.JoinQueueRequest | api.StartPracticeRequest, caller: Caller
    ) -> Wish:
        deck: Counts | ApiError | None
        try:
            deck = await self._decks.bring(caller.player_id, request.format, request.deck_id)
        except ApiError as error:
            deck = error
        request_id = request.request_id or new_id()
        return Wish(caller, request_id, activities.digest(request), request.format, deck)

    async def _grant(self, wishes: list[Wish]) -> list[api.Ticket | ApiError]:
        unique: dict[tuple[str, str], Wish] = {}
        for wish in wishes:
            unique.setdefault(wish.key, wish)
        applicants = [
            Applicant(wish.caller.player_id, wish.format, for_quick_match=not wish.practice_bot)
            for wish in unique.values()
        ]
        errors = dict(zip(unique, await self._admission.check(applicants), strict=True))
        # After the check, or a retry that another replica has just granted would read as busy.
        granted = await self._earlier(list(unique))
        for key, wish in unique.items():
            if isinstance(wish.deck, ApiError):
                errors[key] = wish.deck
        if fresh := [w for key, w in unique.items() if key not in granted and not errors[key]]:
            async with self._outbox.transaction() as tx:
                granted |= await self._issue(tx, fresh)

        def answer(wish: Wish) -> api.Ticket | ApiError:
            if (row := granted.get(wish.key)) is None:
                return errors[wish.key] or raced()
            if row["request_digest"] != wish.digest:
                return activities.request_id_reused()
            return tickets.as_message(row)

        return [answer(wish) for wish in wishes]

    async def _earlier(self, keys: list[tuple[str, str]]) -> dict[tuple[str, str], Row]:
        return _by_key(
            await self._outbox.db.fetch(
                f"""
                SELECT {tickets.TICKET} FROM unnest($1::uuid[], $2::text[]) k (player, request),
                LATERAL (
                    SELECT * FROM matchmaker.tickets
                    WHERE player_id = k.player AND request_id = k.request LIMIT 1
                ) t""",
                *columns(keys, 2),
            )
        )

    async def _issue(self, tx: Transaction, wishes: list[Wish]) -> dict[tuple[str, str], Row]:
        # Sorted, because of two tickets queued in one batch the lower id counts as the older.
        by_ticket = dict(zip(sorted(new_id() for _ in wishes), wishes, strict=True))
        begun = await activities.begin(
            tx.sql, [Beginning(w.caller, _deck(w), ticket_id=t) for t, w in by_ticket.items()]
        )
        by_ticket = {ticket: wish for ticket, wish in by_ticket.items() if ticket in begun}
        rows = [
            (ticket, *w.key, w.digest, w.format.game, w.format.mode, w.format.fee)
            for ticket, w in by_ticket.items()
        ]
        issued = await tx.sql.fetch(
            f"""
            INSERT INTO matchmaker.tickets AS t
                (id, player_id, request_id, request_digest, game, mode, fee, state, house_at)
            SELECT *, {api.TICKET_STATE_QUEUED}, now() + make_interval(secs => $8) FROM unnest(
                $1::uuid[], $2::uuid[], $3::text[], $4::bigint[], $5::int[], $6::int[], $7::int[]
            ) RETURNING {tickets.TICKET}""",
            *columns(rows, 7),
            self._house_wait_s,
        )
        practice = [(self._practice(w), [t]) for t, w in by_ticket.items() if w.practice_bot]
        changed = await match_tickets(tx, practice) if practice else await self._pools.pair(tx)
        now = _by_key(issued) | _by_key(changed)
        tickets.tell_owners(tx, (r for r in now.values() if r["state"] == api.TICKET_STATE_QUEUED))
        return now

    def _practice(self, wish: Wish) -> Pairing:
        person = Entrant(wish.caller.player_id, wish.caller.name, _deck(wish))
        seats = pairings.at_random(wish.format, [person], wish.practice_bot)
        return self._pairer.pairing(wish.format, MATCH_KIND_PRACTICE, seats, earns_xp=False)

    async def cancel(
        self, request: api.CancelQueueRequest, caller: Caller
    ) -> api.CancelQueueResponse:
        async with self._outbox.transaction() as tx:
            # Pairing locks the same row, so exactly one of the two gets the ticket.
            activity = await tx.sql.fetchrow(
                "SELECT match_id FROM matchmaker.activities "
                "WHERE player_id = $1 AND ticket_id = $2 FOR UPDATE",
                caller.player_id,
                request.ticket_id,
            )
            if activity and not activity["match_id"]:
                await tickets.end(tx, [caller.player_id], reason=None)
            # If its pot is then refused, the ticket ends instead of returning to the queue.
            row = await tx.sql.fetchrow(
                "UPDATE matchmaker.tickets t SET cancel_asked = true "
                f"WHERE id = $1 AND player_id = $2 RETURNING {tickets.TICKET}",
                request.ticket_id,
                caller.player_id,
            )
        if row is None:
            raise ApiError("NO_SUCH_TICKET", "you have no ticket with that id")
        if row["state"] == api.TICKET_STATE_MATCHED:
            raise ApiError("ALREADY_MATCHED", f"the ticket is already in match {row['match_id']}")
        return api.CancelQueueResponse(ticket=tickets.as_message(row))


def _deck(wish: Wish) -> Counts | None:
    assert not isinstance(wish.deck, ApiError)
    return wish.deck


def _by_key(rows: list[Row]) -> dict[tuple[str, str], Row]:
    return {(row["player_id"], row["request_id"]): row for row in rows}
