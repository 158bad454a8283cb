"""Clash Cardz's cards, and players' saved decks."""

import json
from collections import Counter

from cardclash_cards.card_set import Counts, check_deck
from cardclash_cards.deck_list import parse_deck
from cardclash_cards.problems import Invalid
from cardclash_log.games.clash_cardz import write_card
from cardclash_matchmaker.catalog import Catalog, has_decks
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.v1 import decks_pb2 as api
from cardclash_proto.v1.common_pb2 import Format
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError, invalid
from cardclash_runtime.ids import is_id, new_id
from cardclash_runtime.paging import Page
from cardclash_runtime.text import tidy_name


class Decks:
    def __init__(self, db: Database, catalog: Catalog, max_decks: int) -> None:
        self._db = db
        self._catalog = catalog
        self._max_decks = max_decks

    async def bring(self, player_id: str, format: Format, deck_id: str) -> Counts | None:
        """The cards that the player will play this format with, if it is played with decks."""
        if not has_decks(format):
            if deck_id:
                raise invalid("this game is played without a deck, so deck_id must be empty")
            return None
        cards = self._catalog.cards
        if starter := cards.starter_deck(deck_id):
            return starter.counts
        saved = is_id(deck_id) and await self._db.value(
            "SELECT cards FROM matchmaker.decks WHERE id = $1 AND player_id = $2",
            deck_id,
            player_id,
        )
        if not saved:
            raise ApiError("NO_SUCH_DECK", "deck_id must name a starter deck or one of yours")
        return self._legal(json.loads(saved))

    def _legal(self, counts: Counts) -> Counts:
        if problems := check_deck(counts, self._catalog.cards):
            raise ApiError("INVALID_DECK", str(Invalid(problems)))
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
        async with self._db.transaction() as sql:
            await sql.execute("SELECT pg_advisory_xact_lock(hashtext($1))", caller.player_id)
            others = await sql.fetchval(
                "SELECT count(*) FROM matchmaker.decks WHERE player_id = $1 AND name <> $2",
                caller.player_id,
                name,
            )
            if others >= self._max_decks:
                raise ApiError("LIMIT_REACHED", f"you already have {self._max_decks} decks")
            deck_id = await sql.fetchval(
                "INSERT INTO matchmaker.decks VALUES ($1, $2, $3, $4) "
                "ON CONFLICT (player_id, name) DO UPDATE SET cards = excluded.cards RETURNING id",
                new_id(),
                caller.player_id,
                name,
                json.dumps(dict(counts)),
            )
        return api.SaveDeckResponse(deck=self._deck(deck_id, name, counts))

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
        saved = await self._db.fetch(
            "SELECT id, name, cards FROM matchmaker.decks WHERE player_id = $1 ORDER BY name",
            caller.player_id,
        )
        decks = [(d.id, d.name, d.counts, True) for d in self._catalog.cards.starter_decks]
        decks += [(deck_id, name, json.loads(cards), False) for deck_id, name, cards in saved]
        shown, token = Page(request).of(decks)
        return api.ListDecksResponse(decks=[self._deck(*d) for d in shown], next_page_token=token)

    async def delete(
        self, request: api.DeleteDeckRequest, caller: Caller
    ) -> api.DeleteDeckResponse:
        if not is_id(request.deck_id):
            raise invalid("deck_id must be the id of a saved deck")
        await self._db.fetch(
            "DELETE FROM matchmaker.decks WHERE id = $1 AND player_id = $2",
            request.deck_id,
            caller.player_id,
        )
        return api.DeleteDeckResponse()

    def _deck(self, deck_id: str, name: str, counts: Counts, starter: bool = False) -> api.Deck:
        return api.Deck(
            id=deck_id,
            name=name,
            cards=[api.DeckEntry(card_id=card, copies=copies) for card, copies in counts.items()],
            starter=starter,
            problems=map(str, check_deck(counts, self._catalog.cards)),
        )
