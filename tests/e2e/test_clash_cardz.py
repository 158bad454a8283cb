import asyncio
import os
import re
from collections import Counter

import pytest

from cardclash_cards import shipped_set
from cardclash_cards.deck_list import format_deck
from cardclash_cards.set_file import shipped_text
from cardclash_log.verify import verify_log
from cardclash_proto.v1 import errors_pb2, match_pb2
from tests.e2e.conftest import PATIENT
from tests.support.players import deal, eventually, form, outcome, play_turn, refused
from tests.support.stack import Stack

CARDS = shipped_set()
STARTER = CARDS.starter_decks[0]


@pytest.fixture(scope="module")
def set_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("cards") / "cards.toml"
    file.write_text(shipped_text())
    return file


@pytest.fixture(scope="module")
def stack(set_file):
    with Stack(PATIENT | {"card_set_file": set_file, "sweep_s": 0.5, "max_decks": 2}) as stack:
        yield stack


@pytest.fixture
async def load_set(set_file, crowd):
    player = await crowd.guest(watch=False)

    async def load(text, version):
        staged = set_file.with_suffix(".new")
        staged.write_text(re.sub(r"(?m)^version = \d+", f"version = {version}", text))
        os.replace(staged, set_file)

        async def loaded():
            return (await player.ListCards()).set_version == version

        await eventually(loaded)

    yield load
    await load(shipped_text(), CARDS.version)


async def assert_verifies(player):
    log = await player.GetMatchLog(match_id=player.match_id)
    assert verify_log(log.events, head=player.feed.state.proof.log_head).ending


@pytest.mark.parametrize("mode", ["1v1", "2v2"])
async def test_a_paid_match_pays_the_winning_side_and_verifies(crowd, fee, mode):
    players = await crowd.quick_match(fee, mode, deck_id=STARTER.id)

    await asyncio.gather(*(player.play_out() for player in players))

    [summary] = (await players[0].ListMatches()).matches
    for seat, player in enumerate(players):
        lead = summary.totals[seat % 2] - summary.totals[1 - seat % 2]
        sign = (lead > 0) - (lead < 0)
        assert (await player.feed.settlement()).balance == 10_000 + sign * fee
        assert (await player.record())[0] == {1: 30, 0: 15, -1: 10}[sign]
    await assert_verifies(players[0])


async def test_the_host_sets_the_teams_and_leaving_does_not_end_a_2v2_match(crowd):
    host, *guests = await crowd.guests(4)
    lobby = (await host.CreateLobby(format=form(100, "2v2"), deck_id=STARTER.id)).lobby
    for guest in guests:
        await guest.JoinLobby(code=lobby.code, fee=100, deck_id=STARTER.name)
    teams = {"lobby_id": lobby.id, "teammate_id": guests[2].id}
    assert await outcome(guests[0].SetTeams(**teams)) == "NOT_HOST"
    await host.SetTeams(**teams)
    await deal(host, *guests)
    assert host.feed.match.seat % 2 == guests[2].feed.match.seat % 2

    await host.Leave(match_id=host.match_id)

    assert await outcome(host.move()) == "SEAT_LEFT"
    *_, teammate = await asyncio.gather(*(guest.play_out() for guest in guests))
    ending = await host.feed.ending()
    assert ending.reason in (match_pb2.END_REASON_WON, match_pb2.END_REASON_DRAWN)
    leaver = ending.seats[host.feed.match.seat]
    assert (leaver.coins, leaver.xp) == (teammate.coins, 0)
    await assert_verifies(host)


async def test_a_deck_is_saved_as_typed_played_and_deleted(crowd):
    player = await crowd.guest()
    typed = "\ufeffMy deck\r\n" + format_deck(STARTER.counts, CARDS).upper().replace("\n", "\r\n")

    deck = (await player.SaveDeck(name=" Mine ", list=typed)).deck

    assert {entry.card_id: entry.copies for entry in deck.cards} == STARTER.counts
    assert (await player.SaveDeck(name="Mine", cards=deck.cards)).deck.id == deck.id
    await player.SaveDeck(name="Second", cards=deck.cards)
    assert await outcome(player.SaveDeck(name="Third", cards=deck.cards)) == "LIMIT_REACHED"
    stranger = await crowd.guest()
    assert (
        await outcome(stranger.StartPractice(format=form(mode="1v1"), deck_id=deck.id))
        == "NO_SUCH_DECK"
    )
    await player.StartPractice(format=form(mode="1v1"), deck_id=deck.id)
    await player.DeleteDeck(deck_id=deck.id)
    await deal(player)
    await player.play_out()
    assert [d.name for d in (await player.ListDecks()).decks if not d.starter] == ["Second"]


async def test_a_deck_is_renamed_in_place_and_takes_anothers_name_only_if_allowed(crowd):
    player, stranger = await crowd.guest(), await crowd.guest()
    first, second, *_ = (await player.ListDecks()).decks
    assert first.plan == STARTER.plan != ""

    async def saved():
        return {d.name: d.id for d in (await player.ListDecks()).decks if not d.starter}

    def save(name, cards=first.cards, **options):
        return player.SaveDeck(name=name, cards=cards, **options)

    one = (await save("One", keep_others=True)).deck.id
    assert (await save("One", keep_others=True)).deck.id == one
    two = (await save("Night Crew")).deck.id
    for _ in range(2):  # at the limit of two decks, and safe to repeat
        await save("Uno", second.cards, deck_id=one, keep_others=True)
    assert await outcome(save("Night  Crew", second.cards, keep_others=True)) == "INVALID_NAME"
    assert await outcome(save("Night  Crew", deck_id=one, keep_others=True)) == "INVALID_NAME"
    for deck_id in (one, STARTER.id, "nonsense"):
        taking = stranger.SaveDeck(name="Mine", cards=first.cards, deck_id=deck_id)
        assert await outcome(taking) == "NO_SUCH_DECK"
    assert await saved() == {"Uno": one, "Night Crew": two}
    assert (await player.ListDecks()).decks[-1].cards == second.cards

    await save("Night Crew", deck_id=one)
    assert await saved() == {"Night Crew": one}


async def test_a_ticket_keeps_its_cards_through_an_edit_until_another_deck_is_chosen(crowd, fee):
    player, rival = await crowd.guests(2)
    other = CARDS.starter_decks[1]
    odd = {**STARTER.counts}
    odd[next(iter(odd))] -= 1
    odd[next(card for card in other.counts if card not in odd)] = 1
    mine = (await player.SaveDeck(name="Mine", list=format_deck(odd, CARDS))).deck
    await player.JoinQueue(format=form(fee, "1v1"), deck_id=mine.id)
    assert (await player.ListDecks()).brought == mine
    await player.SaveDeck(name="Mine", list=format_deck(STARTER.counts, CARDS))
    brought = (await player.ListDecks()).brought
    assert (brought.id, brought.cards) == ("", mine.cards)
    assert await outcome(rival.ChooseDeck(deck_id=mine.id)) == "NO_SUCH_DECK"

    await player.ChooseDeck(deck_id=other.id)

    await rival.JoinQueue(format=form(fee, "1v1"), deck_id=STARTER.id)
    await deal(player, rival)
    assert Counter(player.feed.state.clash_cardz.deck) == other.counts
    listed = await player.ListDecks()
    assert (listed.chosen_deck_id, listed.HasField("brought")) == (other.id, False)
    await player.Leave(match_id=player.match_id)


async def test_every_problem_of_a_deck_is_listed_at_once(crowd):
    player = await crowd.guest()
    with refused("INVALID_DECK") as error:
        await player.SaveDeck(name="Bad", list="4 Shorty\n2 Shortie")

    assert re.search(
        r"line 1.*4 copies.*line 2.*did you mean.*Shorty.*must have 30", error.value.message
    )


async def test_a_match_keeps_its_cards_when_the_set_is_rebalanced(crowd, fee, load_set):
    players = await crowd.quick_match(fee, "1v1", deck_id=STARTER.id)
    await play_turn(*players)

    await load_set(re.sub(r"(?m)^damage = \d+", "damage = 7", shipped_text()), 901)

    assert {card.damage for card in (await players[0].ListCards()).cards} == {7}
    await asyncio.gather(*(player.play_out() for player in players))
    await assert_verifies(players[0])
    shown = (await players[0].GetMatch(match_id=players[0].match_id)).match.state.clash_cardz.cards
    assert shown and all(card.damage == CARDS.cards[card.id].damage for card in shown)


async def test_a_deck_whose_card_has_left_the_set_is_refused_by_name(crowd, fee, load_set):
    extra = '\n[[cards]]\nid = "visitor"\nname = "Visitor"\nelement = "red"\ndamage = 1\nheal = 0\n'
    await load_set(shipped_text() + extra, 902)
    player, other = await crowd.guests(2)
    (_, copies), *rest = STARTER.counts.items()
    cards = [{"card_id": card, "copies": n} for card, n in [("visitor", copies), *rest]]
    deck = (await player.SaveDeck(name="Old", cards=cards)).deck
    await player.JoinQueue(format=form(fee, "1v1"), deck_id=deck.id)

    await load_set(shipped_text(), 903)

    await other.JoinQueue(format=form(fee, "1v1"), deck_id=STARTER.id)
    dropped = await player.feed.next("ticket", lambda ticket: ticket.reason)
    assert dropped.reason == errors_pb2.ERROR_REASON_INVALID_DECK
    with refused("INVALID_DECK") as error:
        await player.JoinQueue(format=form(fee, "1v1"), deck_id=deck.id)
    assert '"visitor": is not in version 903' in error.value.message
    assert (await player.ListDecks()).decks[-1].problems
