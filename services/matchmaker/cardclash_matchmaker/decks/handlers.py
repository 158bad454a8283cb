"""Clash Cardz's cards, and players' saved decks."""

from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from cardclash_cards.card_set import Counts, check_deck
from cardclash_cards.deck_list import parse_deck
from cardclash_cards.problems import Invalid
from cardclash_log.games.clash_cardz import write_card
from cardclash_matchmaker.activities import store as activities
from cardclash_matchmaker.catalog import Catalog, has_decks
from cardclash_matchmaker.decks import model, store
from cardclash_matchmaker.decks.model import Deck
from cardclash_matchmaker.formats import Format
from cardclash_matchmaker.locks import lock_players
from cardclash_matchmaker.notices import tell_changed
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.v1 import decks_pb2 as api
from cardclash_proto.v1.play_pb2 import CHANGE_DECKS
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.database.connections import Connection
from cardclash_runtime.errors import ApiError, invalid
from cardclash_runtime.ids import is_id, new_id
from cardclash_runtime.paging import Page
from cardclash_runtime.text import tidy_name


class Decks:
    def __init__(self, outbox: Outbox, catalog: Catalog, max_decks: int) -> None:
        self._outbox = outbox
        self._db = outbox.db
        self._catalog = catalog
        self._max_decks = max_decks

    async def bring(self, player_id: str, format: Format, deck_id: str) -> Counts | None:
        """The cards that the player will play this format with, if it is played with decks."""
        if not has_decks(format):
            if deck_id:
                raise invalid("this game is played without a deck, so deck_id must be empty")
            return None
        return await self._playable(player_id, deck_id)

    async def choose(
        self, request: api.ChooseDeckRequest, caller: Caller
    ) -> api.ChooseDeckResponse:
        counts = await self._playable(caller.player_id, request.deck_id)
        async with self._changing(caller) as sql:
            await store.choose(sql, caller.player_id, request.deck_id)
            await activities.change_deck(sql, caller.player_id, counts)
        return api.ChooseDeckResponse()

    @asynccontextmanager
    async def _changing(self, caller: Caller) -> AsyncIterator[Connection]:
        async with self._outbox.transaction() as tx:
            yield tx.sql
            tell_changed(tx, caller.player_id, CHANGE_DECKS)

    async def _playable(self, player_id: str, deck_id: str) -> Counts:
        if starter := self._catalog.cards.starter_deck(deck_id):
            return starter.counts
        saved = await store.find(self._db, player_id, deck_id) if is_id(deck_id) else None
        if not saved:
            raise ApiError("NO_SUCH_DECK", "deck_id must name a starter deck or one of yours")
        return self._legal(saved.counts)

    def _legal(self, counts: Counts) -> Counts:
        if refusal := model.cards_refusal(counts, self._catalog.cards):
            raise refusal
        return counts

    async def list_cards(
        self, request: api.ListCardsRequest, caller: Caller
    ) -> api.ListCardsResponse:
        card_set = self._catalog.cards
        shown, token = Page(request).of(list(card_set.cards.values()))
        answer = api.ListCardsResponse(next_page_token=token, set_version=card_set.version)
        for card in shown:
            write_card(card, answer.cards.add())
        return answer

    async def save(self, request: api.SaveDeckRequest, caller: Caller) -> api.SaveDeckResponse:
        name = tidy_name(request.name, "a deck's name")
        counts = self._counts_in(request)
        deck = Deck(request.deck_id or new_id(), name, counts)
        async with self._changing(caller) as sql:
            await lock_players(sql, caller.player_id)
            saved = await store.saved_by(sql, caller.player_id)
            namesake = next((d for d in saved if d.name == name and d.id != deck.id), None)
            if refusal := self._save_refusal(request, deck, saved, namesake):
                raise refusal
            if request.deck_id:
                if namesake:
                    await store.remove(sql, caller.player_id, namesake.id)
                await store.change(sql, caller.player_id, deck)
            else:
                deck = await store.save(sql, caller.player_id, deck)
        return api.SaveDeckResponse(deck=self._as_message(deck))

    def _save_refusal(
        self, request: api.SaveDeckRequest, deck: Deck, saved: list[Deck], namesake: Deck | None
    ) -> ApiError | None:
        if request.deck_id and all(other.id != deck.id for other in saved):
            return ApiError("NO_SUCH_DECK", "deck_id must name one of your saved decks")
        if namesake and request.keep_others:
            return model.replacing_refusal(namesake, deck.counts, is_rename=bool(request.deck_id))
        if request.deck_id:
            return None
        return model.limit_refusal(deck.name, {other.name for other in saved}, self._max_decks)

    def _counts_in(self, request: api.SaveDeckRequest) -> Counts:
        if request.list and request.cards:
            raise invalid("give either cards or list, not both")
        if request.list:
            try:
                return parse_deck(request.list, self._catalog.cards).counts
            except Invalid as error:
                raise ApiError("INVALID_DECK", str(error)) from None
        counts: Counter[str] = Counter()
        for entry in request.cards:
            counts[entry.card_id] += entry.copies
        return self._legal(counts)

    async def list_decks(
        self, request: api.ListDecksRequest, caller: Caller
    ) -> api.ListDecksResponse:
        starters = self._catalog.cards.starter_decks
        decks = [Deck(d.id, d.name, d.counts, is_starter=True, plan=d.plan) for d in starters]
        decks += await store.saved_by(self._db, caller.player_id)
        shown, token = Page(request).of(decks)
        choice = await store.choice_of(self._db, caller.player_id)
        brought = model.deck_brought(choice, decks)
        return api.ListDecksResponse(
            decks=map(self._as_message, shown),
            next_page_token=token,
            chosen_deck_id=next((deck.id for deck in decks if deck.id == choice.deck_id), ""),
            brought=self._as_message(brought) if brought else None,
        )

    async def delete(
        self, request: api.DeleteDeckRequest, caller: Caller
    ) -> api.DeleteDeckResponse:
        if not is_id(request.deck_id):
            raise invalid("deck_id must be the id of a saved deck")
        async with self._changing(caller) as sql:
            await store.remove(sql, caller.player_id, request.deck_id)
        return api.DeleteDeckResponse()

    def _as_message(self, deck: Deck) -> api.Deck:
        return api.Deck(
            id=deck.id,
            name=deck.name,
            cards=[api.DeckEntry(card_id=card, copies=n) for card, n in deck.counts.items()],
            starter=deck.is_starter,
            plan=deck.plan,
            problems=map(str, check_deck(deck.counts, self._catalog.cards)),
        )
