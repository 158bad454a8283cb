"""Entries. The record says who has a place, and these rows hold what it must not or cannot."""

import json
from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Integer,
    LargeBinary,
    Text,
    and_,
    any_,
    bindparam,
    case,
    delete,
    exists,
    func,
    insert,
    literal_column,
    null,
    or_,
    select,
    update,
)

from cardclash_matchmaker.activities.store import PLAYER_ID, PLAYER_IDS, entrant_of
from cardclash_matchmaker.brackets.model import Entry, Listing, Stage
from cardclash_matchmaker.brackets.store import TOURNAMENT_ID, listing_of
from cardclash_matchmaker.social.model import Pair
from cardclash_matchmaker.tables import relations, tournaments
from cardclash_matchmaker.tables import tournament_entries as entries
from cardclash_runtime.database.connections import Row, Sql
from cardclash_runtime.database.statements import ID, Precompiled, Rows, array

_ENTRY_IDS = array("entries", ID)
_OF_TOURNAMENT = entries.c.tournament_id == TOURNAMENT_ID
_OF_PLAYER = entries.c.player_id == PLAYER_ID


def _is_at(*stages: Stage) -> ColumnElement[bool]:
    return entries.c.stage.in_([literal_column(f"'{stage}'") for stage in stages])


def is_in_play(player_id: ColumnElement[str]) -> ColumnElement[bool]:
    return exists().where(entries.c.player_id == player_id, _is_at(Stage.IN_PLAY))


_IS_SHOWN_LIVE = _is_at(Stage.ENTERED, Stage.IN_PLAY, Stage.OUT)
_IS_LIVE = _is_at(Stage.PAYING, Stage.ENTERED, Stage.IN_PLAY, Stage.OUT)
_WAITS_FOR_WALLET = _is_at(Stage.PAYING, Stage.RETURNING)
HAS_ENTERED: ColumnElement[bool] = exists().where(_OF_PLAYER, _IS_SHOWN_LIVE)


def _entry_of(row: Row) -> Entry:
    return Entry(
        row.id,
        row.tournament_id,
        entrant_of(row),
        row.entropy,
        row.stake,
        row.since_ms,
        Stage(row.stage),
        row.waited_ms,
    )


_ADD = insert(entries)
_BY_IDS = select(entries).where(entries.c.id == any_(_ENTRY_IDS))
_LIVE_OF_PLAYER = select(entries).where(_OF_PLAYER, _IS_LIVE)
_UNANSWERED = select(entries).where(_OF_TOURNAMENT, _WAITS_FOR_WALLET).order_by(entries.c.id)


async def add(sql: Sql, entry: Entry) -> None:
    deck = entry.entrant.deck
    await sql.execute(
        _ADD,
        id=entry.id,
        tournament_id=entry.tournament_id,
        player_id=entry.entrant.player_id,
        stage=entry.stage.value,
        since_ms=entry.since_ms,
        name=entry.entrant.name,
        deck=json.dumps(dict(deck)) if deck else None,
        entropy=entry.entropy,
        stake=entry.stake,
    )


async def by_ids(sql: Sql, entry_ids: Iterable[str]) -> list[Entry]:
    return list(map(_entry_of, await sql.fetch(_BY_IDS, entries=list(entry_ids))))


async def live_of(sql: Sql, player_id: str) -> list[Entry]:
    """In tournaments that have not ended."""
    return list(map(_entry_of, await sql.fetch(_LIVE_OF_PLAYER, player=player_id)))


async def unanswered(sql: Sql, tournament_id: str) -> list[Entry]:
    """Those that are paying or returning."""
    return list(map(_entry_of, await sql.fetch(_UNANSWERED, tournament=tournament_id)))


_SHOWN = Rows("seen", id=ID, stage=Text, shown=LargeBinary)
_STILL_PLAYS = _SHOWN.c.stage.in_(
    [literal_column(f"'{s}'") for s in (Stage.ENTERED, Stage.IN_PLAY)]
)
_SHOW = update(entries).where(entries.c.id == _SHOWN.c.id)
_SHOW = _SHOW.where(entries.c.id == any_(_SHOWN.arrays["id"])).values(
    stage=_SHOWN.c.stage,
    shown=_SHOWN.c.shown,
    name=case((_STILL_PLAYS, entries.c.name), else_=""),
    deck=case((_STILL_PLAYS, entries.c.deck)),
)
_RETURN = (
    update(entries)
    .where(entries.c.id == any_(_ENTRY_IDS))
    .values(stage=Stage.RETURNING.value, since_ms=bindparam("now", type_=BigInteger))
    .values(name="", deck=null(), shown=null())
)
_REMOVE = delete(entries).where(entries.c.id == any_(_ENTRY_IDS))
_REMOVE_UNANSWERED = delete(entries).where(_OF_TOURNAMENT, _WAITS_FOR_WALLET)
_WAIT = (
    update(entries)
    .where(entries.c.id == any_(_ENTRY_IDS))
    .values(waited_ms=entries.c.waited_ms + bindparam("more", type_=Integer))
)
_RENAME = (
    update(entries)
    .where(_OF_PLAYER, _is_at(Stage.ENTERED, Stage.IN_PLAY), entries.c.name != bindparam("to"))
    .values(name=bindparam("to"))
)
# One that is returning has nothing of the person left, and goes when the wallet has answered.
_ERASE = delete(entries).where(_OF_PLAYER, ~_is_at(Stage.RETURNING))


async def show(sql: Sql, changed: Iterable[tuple[str, Stage, bytes]]) -> None:
    await sql.execute(
        _SHOW, **_SHOWN.bind((id, stage.value, shown) for id, stage, shown in changed)
    )


async def start_returning(sql: Sql, entry_ids: list[str], now_ms: int) -> None:
    await sql.execute(_RETURN, entries=entry_ids, now=now_ms)


async def remove(sql: Sql, entry_ids: list[str]) -> None:
    await sql.execute(_REMOVE, entries=entry_ids)


async def remove_unanswered(sql: Sql, tournament_id: str) -> None:
    await sql.execute(_REMOVE_UNANSWERED, tournament=tournament_id)


async def add_wait(sql: Sql, entry_ids: list[str], more_ms: int) -> None:
    await sql.execute(_WAIT, entries=entry_ids, more=more_ms)


async def rename(sql: Sql, player_id: str, name: str) -> None:
    await sql.execute(_RENAME, player=player_id, to=name)


async def erase(sql: Sql, player_id: str) -> None:
    await sql.execute(_ERASE, player=player_id)


_IN_PLAY = select(entries.c.player_id).where(
    entries.c.player_id == any_(PLAYER_IDS), _is_at(Stage.IN_PLAY)
)
_ENTERED_BY = (
    select(tournaments, entries.c.shown)
    .join_from(entries, tournaments, tournaments.c.id == entries.c.tournament_id)
    .where(_OF_PLAYER, _IS_SHOWN_LIVE)
    .order_by(tournaments.c.listed_at_ms)
)


async def in_play_among(sql: Sql, player_ids: Collection[str]) -> list[str]:
    return [row.player_id for row in await sql.fetch(_IN_PLAY, players=list(player_ids))]


async def entered_by(sql: Sql, player_id: str) -> list[tuple[Listing, bytes]]:
    return [(listing_of(r), r.shown) for r in await sql.fetch(_ENTERED_BY, player=player_id)]


_ANY_BLOCK = Precompiled(
    select(
        exists().where(
            relations.c.blocked,
            or_(
                and_(relations.c.player_id == PLAYER_ID, relations.c.other_id == any_(PLAYER_IDS)),
                and_(relations.c.other_id == PLAYER_ID, relations.c.player_id == any_(PLAYER_IDS)),
            ),
        )
    )
)


async def any_block(sql: Sql, player_id: str, other_ids: Collection[str]) -> bool:
    return bool(await sql.value(_ANY_BLOCK, player=player_id, players=list(other_ids)))


_PAIRS = Rows("pairs", low_id=ID, high_id=ID)
_OTHERS = entries.alias("others")
_STAKES = (
    select(_PAIRS.c.low_id, _PAIRS.c.high_id, func.sum(entries.c.stake).label("coins"))
    .where(entries.c.player_id == _PAIRS.c.low_id, _IS_LIVE, entries.c.stake > 0)
    .where(_OTHERS.c.player_id == _PAIRS.c.high_id, _OTHERS.c.stage != Stage.RETURNING.value)
    .where(_OTHERS.c.tournament_id == entries.c.tournament_id)
    .group_by(_PAIRS.c.low_id, _PAIRS.c.high_id)
)


async def stakes(sql: Sql, pairs: Sequence[Pair]) -> dict[Pair, int]:
    """What may yet pass between each two, in the hosted tournaments that they are both in."""
    rows = await sql.fetch(_STAKES, **_PAIRS.bind(pairs))
    return {(row.low_id, row.high_id): int(row.coins) for row in rows}
