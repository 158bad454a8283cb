"""Leaderboards and links to replays, as players, strangers and staff reach them."""

import asyncio

import pytest

from cardclash import Client, Mode
from cardclash_gateway.admin.model import ERASED_NAME
from cardclash_gateway.replays.model import LINKS_PER_DAY
from cardclash_proto.v1.boards_pb2 import BOARD_SPAN_WEEK
from cardclash_proto.v1.match_pb2 import OUTCOME_LOSS, OUTCOME_WIN
from cardclash_runtime.ids import now_ms
from tests.e2e.test_clash_cardz import STARTER
from tests.support.operator import logged, metric, operator_of
from tests.support.players import eventually, outcome, play_turn, refused

AHEAD = 1_000_000


def sdk(stack, player=None):
    return Client(
        stack.process("gateway").grpc, access_token=player and player.session.access_token
    )


async def beat(crowd, fee, winner, loser, mode="revealed", **join):
    await crowd.quick_match(fee, mode, [winner, loser], **join)
    await play_turn(winner, loser)
    await loser.Leave(match_id=loser.match_id)
    await asyncio.gather(winner.feed.settlement(), loser.feed.settlement())
    for player in (winner, loser):
        await eventually(lambda player=player: is_free(crowd.stack, player))
    return winner.match_id


async def is_free(stack, player):
    return not stack.admin_sql("SELECT FROM matchmaker.activities WHERE player_id = %s", player.id)


def places(entries):
    return sorted((entry.rank, entry.player.name, entry.score) for entry in entries)


def head_start(stack, *players):
    """Puts them above the other tests' players."""
    stack.admin_sql(
        "WITH added AS (INSERT INTO match.history"
        " SELECT unnest(%s::uuid[]), %s, gen_random_uuid(), %s, 'void' RETURNING *)"
        " INSERT INTO match.standings SELECT player_id, xp, 0, 0, 0 FROM added",
        *([player.id for player in players], now_ms(), AHEAD),
    )


@pytest.mark.usefixtures("one_day")
async def test_boards_follow_matches_friendships_and_suspensions(stack, crowd, fee):
    ann, bob, cat, dan = [await crowd.guest(name) for name in ("Ann", "Bob", "Cat", "Dan")]
    operator = operator_of(crowd)
    head_start(stack, ann, bob, cat)
    await beat(crowd, fee, ann, dan)
    for one, other in ((cat, ann), (ann, cat), (cat, bob)):
        await one.AddFriend(player_id=other.id)
    top = [(1, "Ann", AHEAD + 30), (2, "Bob", AHEAD), (2, "Cat", AHEAD)]

    async def until_top_is(expected):
        async def is_so():
            entries = (await cat.GetBoard(board={"span": BOARD_SPAN_WEEK})).entries
            return places(entry for entry in entries if entry.score >= AHEAD) == expected

        await eventually(is_so)

    await until_top_is(top)
    assert not (await dan.GetBoard()).HasField("own")
    async with sdk(stack, cat) as client:
        week = await client.boards.get("week", top=1)
        assert places([*week.above, week.own, *week.below])[:3] == top
        assert week.ends_at_ms - week.starts_at_ms == 7 * 86_400_000
        month = client.boards.entries("month", page_size=2)
        assert places([await anext(month) for _ in top]) == top
        # Bob has not accepted.
        friends = await client.boards.get(friends=True)
        assert (places(friends.entries), friends.players) == (top[::2], 2)
        assert not (await client.boards.get(rating=Mode.REVEALED)).HasField("own")

    await operator.SetSuspended(player_id=ann.id, suspended=True, reason="cheating")
    await until_top_is([(1, "Bob", AHEAD), (1, "Cat", AHEAD)])
    await operator.SetSuspended(player_id=ann.id, suspended=False, reason="appeal")
    await until_top_is(top)
    await operator.ErasePlayer(player_id=bob.id, reason="asked")
    await until_top_is(top[::2])

    # As after a restore of the match service's database alone.
    await eventually(lambda: is_told(stack))
    stack.admin_sql("DELETE FROM match.board_visibility")
    await operator.RebuildHistory(page_token="boards:")
    await eventually(lambda: is_hidden(stack, bob))
    await until_top_is(top[::2])
    with refused("INVALID_REQUEST"):
        await operator.RebuildHistory(page_token="boards:x")
    stack.admin_sql("DELETE FROM match.history WHERE xp = %s", AHEAD)
    stack.admin_sql("UPDATE match.standings SET xp = xp - %s WHERE xp >= %s", AHEAD, AHEAD)
    stack.admin_sql("DELETE FROM match.standings WHERE player_id = ANY(%s)", [bob.id, cat.id])


async def is_hidden(stack, player):
    return stack.admin_sql("SELECT 1 FROM match.board_visibility WHERE player_id = %s", player.id)


async def is_told(stack):
    return not stack.admin_sql("SELECT FROM gateway.board_visibility WHERE NOT told")


def fields_of(message, prefix=""):
    """The path of each field that is set."""
    paths = set()
    for field, value in message.ListFields():
        children = (value if field.is_repeated else [value]) if field.message_type else []
        for child in children:
            paths |= fields_of(child, f"{prefix}{field.name}.")
        if not children:
            paths.add(prefix + field.name)
    return paths


async def test_a_stranger_sees_a_shared_replay_until_its_link_is_ended(stack, crowd, fee):
    ann, bob, eve = [await crowd.guest(name) for name in ("Anna", "Bert", "Eve")]
    await crowd.quick_match(fee, players=[ann, bob])
    match_id = ann.match_id
    await play_turn(ann, bob)
    assert await outcome(ann.ShareReplay(match_id=match_id)) == "NO_SUCH_MATCH"
    await bob.Leave(match_id=match_id)
    await ann.feed.ending()
    assert await outcome(eve.ShareReplay(match_id=match_id)) == "NO_SUCH_MATCH"

    async with sdk(stack, ann) as client, sdk(stack) as stranger:
        link, again = await asyncio.gather(*(client.replays.share(match_id) for _ in range(2)))
        assert link == again
        assert [one async for one in client.replays.links()] == [link]
        seen = await stranger.replays.open(link.code)
        assert seen.players[seen.seat].name == "Anna"
        outcomes = [seen.state.ending.seats[seat].outcome for seat in (seen.seat, 1 - seen.seat)]
        assert outcomes == [OUTCOME_WIN, OUTCOME_LOSS]
        assert seen.state.card_clash.clashes == ann.feed.state.card_clash.clashes
        assert set(seen.state.card_clash.hand) <= {"?", ""}
        assert {path for path in fields_of(seen) if ".card_clash." not in path} - {"seat"} == {
            *("format.game", "format.mode", "kind", "players.name", "started_at_ms"),
            *("state.phase", "state.turn", "state.ending.reason", "state.ending.ended_at_ms"),
            *("state.ending.seats.outcome", "state.ending.seats.forfeited"),
        }

        await bob.UnshareReplay(match_id=match_id)
        assert not (await bob.ListReplayLinks()).links
        assert await stranger.replays.open(link.code) == seen
        await client.replays.unshare(match_id)
        assert not (await ann.ListReplayLinks(match_id=match_id)).links
        assert (await client.replays.share(match_id)).code != link.code
    for code in (link.code, link.code[:-1], "", match_id):
        assert await outcome(crowd.device().GetSharedReplay(code=code)) == "NO_SUCH_MATCH"

    trail = "SELECT player_id::text, ended_at IS NULL FROM gateway.replay_links WHERE match_id = %s"
    assert sorted(stack.admin_sql(trail, match_id)) == [(ann.id, False), (ann.id, True)]
    [line] = logged(stack, "replay link ended", "gateway")
    assert (line["player_id"], line["match_id"]) == (ann.id, match_id)
    assert link.code not in stack.log("gateway")
    assert metric(stack, "cardclash_replay_links_total", "gateway", what="ended") == 1


async def test_a_link_shows_no_deck_and_no_erased_name_and_ends_with_its_player(stack, crowd, fee):
    ann, bob, stranger = await crowd.guest("Annika"), await crowd.guest("Bobbie"), crowd.device()
    match_id = await beat(crowd, fee, ann, bob, "1v1", deck_id=STARTER.id)
    operator = operator_of(crowd)
    anns, bobs = [(await one.ShareReplay(match_id=match_id)).link.code for one in (ann, bob)]
    own = (await ann.GetMatch(match_id=match_id)).match.state.clash_cardz
    seen = (await stranger.GetSharedReplay(code=anns)).match.state.clash_cardz
    assert seen.turns == own.turns
    assert not seen.deck
    face_up = "".join(map(str, (*own.turns, *own.piles)))
    assert all(f'"{card.id}"' in face_up for card in seen.cards)
    assert len(seen.cards) < len(own.cards)

    await operator.ErasePlayer(player_id=bob.id, reason="asked")
    assert await outcome(stranger.GetSharedReplay(code=bobs)) == "NO_SUCH_MATCH"
    players = (await stranger.GetSharedReplay(code=anns)).match.players
    assert {player.name for player in players} == {"Annika", ERASED_NAME}
    for suspended, expected in ((True, "NO_SUCH_MATCH"), (False, "OK")):
        await operator.SetSuspended(player_id=ann.id, suspended=suspended, reason="its name")
        assert await outcome(stranger.GetSharedReplay(code=anns)) == expected


async def test_links_are_limited_by_the_day_and_listed_in_pages(stack, crowd, fee):
    ann, bob = await crowd.guests(2)
    match_id = await beat(crowd, fee, ann, bob)
    stack.admin_sql(
        "INSERT INTO gateway.replay_links SELECT md5(n::text), %s, gen_random_uuid(),"
        " now() - n / 3 * interval '100 microseconds' FROM generate_series(1, %s) n",
        *(ann.id, LINKS_PER_DAY),
    )
    assert await outcome(ann.ShareReplay(match_id=match_id)) == "LIMIT_REACHED"
    async with sdk(stack, ann) as client:
        codes = [link.code async for link in client.replays.links(page_size=17)]
    assert len(codes) == len(set(codes)) == LINKS_PER_DAY
