"""The cards and decks of Clash Cardz."""

from collections.abc import AsyncIterator, Mapping

from cardclash._internal.caller import Caller
from cardclash.paging import PAGE_SIZE, paged
from cardclash_proto.v1 import decks_pb2 as api
from cardclash_proto.v1.clash_cardz_pb2 import CardDefinition
from cardclash_proto.v1.matchmaking_pb2_grpc import MatchmakingServiceStub as Stub


class Decks:
    def __init__(self, caller: Caller) -> None:
        self._call = caller.call

    def cards(self, *, page_size: int = PAGE_SIZE) -> AsyncIterator[CardDefinition]:
        """The current set's cards."""

        async def fetch(token: str) -> api.ListCardsResponse:
            request = api.ListCardsRequest(page_size=page_size, page_token=token)
            return await self._call(Stub, lambda s: s.ListCards, request)

        return paged(fetch, lambda page: page.cards)

    def list(self, *, page_size: int = PAGE_SIZE) -> AsyncIterator[api.Deck]:
        """The starter decks, then the player's own."""

        async def fetch(token: str) -> api.ListDecksResponse:
            request = api.ListDecksRequest(page_size=page_size, page_token=token)
            return await self._call(Stub, lambda s: s.ListDecks, request)

        return paged(fetch, lambda page: page.decks)

    async def save(
        self,
        name: str,
        cards: Mapping[str, int] | str,
        *,
        deck_id: str = "",
        keep_others: bool = False,
    ) -> api.Deck:
        """`cards` is the copies by card id, or a list as a player types it: "3 Shorty".

        With `deck_id`, that deck is changed or renamed. Another deck with this name is replaced,
        unless `keep_others` asks for a refusal.
        """
        request = api.SaveDeckRequest(name=name, deck_id=deck_id, keep_others=keep_others)
        if isinstance(cards, str):
            request.list = cards
        else:
            for card_id, copies in cards.items():
                request.cards.add(card_id=card_id, copies=copies)
        return (await self._call(Stub, lambda s: s.SaveDeck, request)).deck

    async def choose(self, deck_id: str) -> None:
        """The account's choice, and what the player's open ticket or lobby will play."""
        await self._call(Stub, lambda s: s.ChooseDeck, api.ChooseDeckRequest(deck_id=deck_id))

    async def chosen_id(self) -> str:
        """Empty if no deck has been chosen, or it has been deleted."""
        request = api.ListDecksRequest(page_size=1)
        return (await self._call(Stub, lambda s: s.ListDecks, request)).chosen_deck_id

    async def delete(self, deck_id: str) -> None:
        await self._call(Stub, lambda s: s.DeleteDeck, api.DeleteDeckRequest(deck_id=deck_id))
