"""Players' saved decks."""

import json

from sqlalchemy import bindparam, delete, select, update
from sqlalchemy.dialects.postgresql import insert

from cardclash_matchmaker.activities.store import PLAYER_ID, WAITS_WITH_DECK
from cardclash_matchmaker.decks.model import Choice, Deck
from cardclash_matchmaker.tables import activities, deck_choices, decks
from cardclash_runtime.database.connections import Row, Sql
from cardclash_runtime.database.statements import Precompiled

_IS_OWNED = decks.c.player_id == bindparam("player")
_IS_ASKED_FOR = _IS_OWNED & (decks.c.id == bindparam("deck"))

_FIND = Precompiled(select(decks).where(_IS_ASKED_FOR))
_ALL = select(decks).where(_IS_OWNED).order_by(decks.c.name)
_DELETE = delete(decks).where(_IS_ASKED_FOR)
_CHANGE = (
    update(decks)
    .where(_IS_ASKED_FOR)
    .values(name=bindparam("new_name"), cards=bindparam("new_cards"))
)
_INSERT = insert(decks)
_SAVE = _INSERT.on_conflict_do_update(
    index_elements=[decks.c.player_id, decks.c.name], set_={"cards": _INSERT.excluded.cards}
).returning(decks)


def _deck_of(row: Row) -> Deck:
    return Deck(row.id, row.name, json.loads(row.cards))


async def find(sql: Sql, player_id: str, deck_id: str) -> Deck | None:
    row = await sql.fetch_one(_FIND, player=player_id, deck=deck_id)
    return _deck_of(row) if row else None


async def saved_by(sql: Sql, player_id: str) -> list[Deck]:
    return [_deck_of(row) for row in await sql.fetch(_ALL, player=player_id)]


async def save(sql: Sql, player_id: str, deck: Deck) -> Deck:
    """A deck that replaces another of its name takes that one's id."""
    cards = json.dumps(dict(deck.counts))
    [row] = await sql.fetch(_SAVE, id=deck.id, player_id=player_id, name=deck.name, cards=cards)
    return _deck_of(row)


async def change(sql: Sql, player_id: str, deck: Deck) -> None:
    cards = json.dumps(dict(deck.counts))
    await sql.execute(_CHANGE, player=player_id, deck=deck.id, new_name=deck.name, new_cards=cards)


async def remove(sql: Sql, player_id: str, deck_id: str) -> None:
    await sql.execute(_DELETE, player=player_id, deck=deck_id)


_CHOICE = Precompiled(
    select(
        select(deck_choices.c.deck_id).where(deck_choices.c.player_id == PLAYER_ID).label("chosen"),
        select(activities.c.deck).where(WAITS_WITH_DECK).label("brought"),
    )
)
_NEW_CHOICE = insert(deck_choices)
_CHOOSE = _NEW_CHOICE.on_conflict_do_update(
    constraint=deck_choices.primary_key, set_={"deck_id": _NEW_CHOICE.excluded.deck_id}
)


async def choice_of(sql: Sql, player_id: str) -> Choice:
    [row] = await sql.fetch(_CHOICE, player=player_id)
    return Choice(row.chosen or "", json.loads(row.brought) if row.brought else None)


async def choose(sql: Sql, player_id: str, deck_id: str) -> None:
    await sql.execute(_CHOOSE, player_id=player_id, deck_id=deck_id)
