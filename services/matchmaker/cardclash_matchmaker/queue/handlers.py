"""Joining and leaving the queue, and starting practice. Each gives a ticket."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from cardclash_matchmaker.activities import store as activities
from cardclash_matchmaker.activities.model import Entrant
from cardclash_matchmaker.admission.handlers import Admission
from cardclash_matchmaker.admission.model import Applicant
from cardclash_matchmaker.admission.retries import digest, patiently, raced, request_id_reused
from cardclash_matchmaker.catalog import named_format, practice_format
from cardclash_matchmaker.decks.handlers import Decks
from cardclash_matchmaker.formats import Format
from cardclash_matchmaker.lifecycle.pairer import Pairer
from cardclash_matchmaker.queue import model, store, tickets
from cardclash_matchmaker.queue.model import Application, RequestKey, Ticket
from cardclash_matchmaker.queue.pools import Pools
from cardclash_matchmaker.queue.ratings import Answer, Ratings
from cardclash_matchmaker.settings import MatchmakerSettings
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.v1 import queue_pb2 as api
from cardclash_runtime.batcher import Batcher
from cardclash_runtime.bus.outbox import Outbox, Transaction
from cardclash_runtime.errors import ApiError, invalid
from cardclash_runtime.ids import new_id
from cardclash_runtime.tracing.calls import current_key
from cardclash_runtime.tracing.spans import with_key


@dataclass(frozen=True)
class _Request:
    application: Application
    # It counts only if this is no retry: the deck may have been deleted since the first time.
    deck_refusal: ApiError | None


class Queue:
    def __init__(
        self,
        outbox: Outbox,
        settings: MatchmakerSettings,
        decks: Decks,
        admission: Admission,
        pairer: Pairer,
        pools: Pools,
        ratings: Ratings,
    ) -> None:
        self._outbox = outbox
        self._house_wait_s = settings.house_wait_s
        self._decks = decks
        self._admission = admission
        self._pairer = pairer
        self._pools = pools
        self._ratings = ratings
        self.joins: Batcher[_Request, api.Ticket] = Batcher(self._grant, settings.batch_interval_s)

    async def join(self, request: api.JoinQueueRequest, caller: Caller) -> api.JoinQueueResponse:
        format = named_format(request.format)
        asked = await self._read(request, caller, format)
        return api.JoinQueueResponse(ticket=await patiently(lambda: self.joins.submit(asked)))

    async def practise(
        self, request: api.StartPracticeRequest, caller: Caller
    ) -> api.StartPracticeResponse:
        format = practice_format(request.format)
        if request.level not in api.BotLevel.values():
            raise invalid("level is unknown")
        request.format.fee = 0  # so that absent and 0 have one digest
        is_strong = request.level == api.BOT_LEVEL_STRONG
        bot = format.rules.strong_bot if is_strong else format.rules.easy_bot
        asked = await self._read(request, caller, format, bot)

        # Not batched with the paid ones, which wait when the wallet does.
        async def attempt() -> api.Ticket:
            [granted] = await self._grant([asked])
            if isinstance(granted, ApiError):
                raise granted
            return granted

        return api.StartPracticeResponse(ticket=await patiently(attempt))

    async def cancel(
        self, request: api.CancelQueueRequest, caller: Caller
    ) -> api.CancelQueueResponse:
        async with self._outbox.transaction() as tx:
            # Pairing locks the same row, so exactly one of the two gets the ticket.
            activity = await activities.lock(tx.sql, caller.player_id)
            if activity and activity.ticket_id == request.ticket_id and not activity.is_in_match:
                await tickets.end(tx, [caller.player_id], model.CANCELLED)
            # If its pot is then refused, the ticket ends instead of returning to the queue.
            ticket = await store.ask_to_cancel(tx.sql, caller.player_id, request.ticket_id)
        if ticket is None:
            raise ApiError("NO_SUCH_TICKET", "you have no ticket with that id")
        if ticket.state == api.TICKET_STATE_MATCHED:
            raise ApiError("ALREADY_MATCHED", f"the ticket is already in match {ticket.match_id}")
        return api.CancelQueueResponse(ticket=tickets.as_message(ticket))

    async def _read(
        self,
        request: api.JoinQueueRequest | api.StartPracticeRequest,
        caller: Caller,
        format: Format,
        practice_bot: str = "",
    ) -> _Request:
        deck, deck_refusal = None, None
        try:
            deck = await self._decks.bring(caller.player_id, format, request.deck_id)
        except ApiError as refusal:
            deck_refusal = refusal
        application = Application(
            Entrant(caller.player_id, caller.name, deck),
            caller.connected,
            request.request_id or new_id(),
            digest(request),
            format,
            practice_bot,
            current_key(),
        )
        return _Request(application, deck_refusal)

    async def _grant(self, requests: list[_Request]) -> list[api.Ticket | ApiError]:
        unique: dict[RequestKey, _Request] = {}
        for request in requests:
            unique.setdefault(request.application.key, request)
        ratings = self._ratings.ask(request.application for request in unique.values())
        checked = await self._admission.check([_applicant(r.application) for r in unique.values()])
        refusals = {
            key: request.deck_refusal or refusal
            for (key, request), refusal in zip(unique.items(), checked, strict=True)
        }
        # After the check, or a retry that another replica has just granted would read as busy.
        granted = _by_key(await store.issued_for(self._outbox.db, unique))
        if fresh := [r.application for k, r in unique.items() if not (k in granted or refusals[k])]:
            granted |= await self._issue_with(ratings, fresh)

        def answer(application: Application) -> api.Ticket | ApiError:
            if (ticket := granted.get(application.key)) is None:
                return refusals[application.key] or raced()
            if ticket.request_digest != application.request_digest:
                return request_id_reused()
            return tickets.as_message(ticket)

        return [answer(request.application) for request in requests]

    async def _issue_with(
        self, ratings: Answer, applications: list[Application]
    ) -> dict[RequestKey, Ticket]:
        async with self._outbox.transaction() as tx:
            is_answered = ratings.done()
            known = ratings.result() if is_answered else {}
            rated = [replace(a, rating=known.get(a.entrant.player_id)) for a in applications]
            issued = await self._issue(tx, rated)
        if not is_answered:
            self._ratings.add_when_answered(ratings, issued.values())
        return issued

    async def _issue(
        self, tx: Transaction, applications: list[Application]
    ) -> dict[RequestKey, Ticket]:
        # Sorted, because of two tickets queued in one batch the lower id counts as the older.
        ids = sorted(new_id() for _ in applications)
        by_id = {with_key(id, a.trace_key): a for id, a in zip(ids, applications, strict=True)}
        issued = await store.issue(tx.sql, by_id, self._house_wait_s)
        practice = [
            (self._pairer.practice(a.format, a.entrant, a.practice_bot, t.queued_at_ms), [t.id])
            for t in issued
            if (a := by_id[t.id]).practice_bot
        ]
        if practice:
            changed = await tickets.match(tx, practice)
        else:
            changed = await self._pools.pair(tx, {ticket.format for ticket in issued})
        latest = _by_key(issued + changed)
        tickets.tell_owners(tx, (t for t in latest.values() if t.state == api.TICKET_STATE_QUEUED))
        return latest


def _applicant(asked: Application) -> Applicant:
    return Applicant(asked.entrant.player_id, asked.format, for_quick_match=not asked.practice_bot)


def _by_key(found: Iterable[Ticket]) -> dict[RequestKey, Ticket]:
    return {ticket.key: ticket for ticket in found}
