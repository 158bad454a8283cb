"""Two matches that look alike to both sides, and differ in all else, look alike to a spectator."""

import dataclasses
import random

import pytest

from cardclash_cards import shipped_set
from cardclash_engine.card_clash import model as card_clash
from cardclash_engine.card_clash import rules
from cardclash_engine.card_clash.cards import DECK
from cardclash_engine.clash_cardz import model as cardz
from cardclash_engine.clash_cardz.model import What
from cardclash_engine.table.clock import closes_at_ms
from cardclash_engine.table.commands import Abort
from cardclash_engine.table.events import EndReason
from cardclash_gateway.spectators.model import Frame, Picture, Place
from cardclash_log import views
from cardclash_proto.v1.match_pb2 import Match
from tests.spectators.worker import Worker
from tests.support.matches import SEATS, Play

SEEDS = range(8)


def first_arrangement(play, rng):
    """Each pile, top card first."""
    if play.table.game.has_choices:
        return [rng.sample(DECK, len(DECK))]
    return [rng.sample(deck, len(deck)) for deck in play.start.setup.decks]


def rearranged(piles, table, rng):
    """Every card that was never face up goes elsewhere, or in Clash Cardz is another card."""
    if table.game.has_choices:
        [deck], seen = piles, set()
        hands, drawn = [[0, 2, 4, 6], [1, 3, 5, 7]], 8
        for reveal in table.state.reveals:
            for hand, played in zip(hands, reveal.plays, strict=True):
                seen.add(hand[played.slot])
                hand[played.slot], drawn = drawn, drawn + 1
        hidden = [card for place, card in enumerate(deck) if place not in seen]
        rng.shuffle(hidden)
        return [[card if place in seen else hidden.pop() for place, card in enumerate(deck)]]
    drawn, ids = [0] * len(piles), sorted(card.id for card in all_cards())
    for reveal in table.state.reveals:
        milled = [step.seat for step in reveal.steps if step.what is What.MILLED]
        for seat in (*milled, *range(len(reveal.flipped))):
            drawn[seat] += 1
    return [
        pile[:count] + [rng.choice(ids) for _ in pile[count:]]
        for pile, count in zip(piles, drawn, strict=True)
    ]


def all_cards():
    return tuple(shipped_set().cards.values())


def worker_with(seed, mode, piles, secret, leak):
    """Only the coins of Clash Cardz, which fall in the open, do not follow from the secret seed."""
    play = Play(seed, mode)
    game, setup = play.table.game, play.start.setup
    if game.has_choices:
        deal = card_clash.Deal(tuple(piles[0]))
    else:
        setup = setup._replace(cards=all_cards(), decks=tuple(map(tuple, piles)))
        deal = cardz.Deal(tuple(cardz.DealtDeck(tuple(range(len(pile)))) for pile in piles))
    play.log = [(0, dataclasses.replace(play.start, setup=setup, seed=secret.randbytes(32)))]
    rigged = dataclasses.replace(
        game,
        deal=lambda *_: deal,
        resolve=lambda state, moves, key: game.resolve(state, moves, bytes(32)),
        public_view=(lambda state: game.view(state, 0)) if leak else game.public_view,
    )
    return Worker(play, rigged)


async def fidget(worker, seat, secret):
    """What only the seat knows of: highlights, late picks, and Boosts that are refused."""
    table = worker.table
    if table.turn > 1 and secret.random() < 0.5:
        await worker.move(seat, secret.randrange(4), turn=table.turn - 1)
    if not table.game.has_choices:
        return
    for _ in range(secret.randrange(3)):
        await highlight(worker, seat, secret.randrange(4))
    for slot in range(4):
        if rules.check(table.state, seat, card_clash.Pick(slot, True)) and secret.random() < 0.5:
            await worker.move(seat, slot, boost=True)


async def highlight(worker, seat, slot):
    command = {"highlight": {"clash": worker.table.turn, "slot": slot}}
    await worker.ask(seat, command=command, has_several_streams=True)


def pick(worker, seat, chooser, secret):
    if not worker.table.game.has_choices:
        return ()
    state = worker.table.state
    slot = chooser.choice([slot for slot, card in enumerate(state.hands[seat]) if card])
    boost = chooser.random() < 0.4
    if not rules.takes_boost(state.hands[seat][slot]):
        boost = secret.random() < 0.5  # in Blind it is handed back unseen
    return slot, boost and not rules.check(state, seat, card_clash.Pick(slot, True))


async def run(seed, mode, piles, secret, leak=False):
    """All that is seen follows from `seed`, and all else from `secret`."""
    worker, public = worker_with(seed, mode, piles, secret, leak), random.Random(seed)
    await worker.watched_from("gateway")
    await worker.deal(secret.randbytes(16))
    for _ in range(public.choice((0, 1, 3, 7, 100))):
        if worker.table.ending:
            break
        worker.wait_for_turn()
        turn = worker.table.turn
        for seat in public.sample(worker.seats, len(worker.seats)):
            worker.now_s += 0.1
            await fidget(worker, seat, secret)
            await worker.watched_from(public.choice(("gateway", "gateway", f"late {turn}")))
            move = pick(worker, seat, public, secret)
            if public.random() < 0.8:
                await worker.move(seat, *move)
            elif move:
                await highlight(worker, seat, move[0])
        await worker.watched_from("gateway")
        if worker.table.turn == turn and not worker.table.ending:
            worker.now_s = closes_at_ms(worker.table) / 1000 + 0.01
            worker.host.tick(worker.now_s)
            await worker.journal.flush()
    if not worker.table.ending:  # with a pick that is never revealed
        worker.wait_for_turn()
        await worker.move(0, *pick(worker, 0, secret, secret))
        await worker.watched_from("last")
        await worker.ask(1, command={"leave": {}})
        worker.host.apply(worker.match, Abort(EndReason.SERVER_RESTARTED))  # 2v2 would go on
        await worker.journal.flush()
    assert worker.table.ending
    return worker


def received(worker):
    """With their numbers and times: by gateways, by a keen and a slow reader, and afterwards."""
    found = [(subject, message.SerializeToString()) for subject, message in worker.sent]
    picture, places = Picture(), {1: Place(), 5: Place()}
    here = [message for subject, message in worker.sent if ".gateway-" in subject]
    for number, message in enumerate(here):
        for match in message.matches:
            picture.replace(match)
        for state in message.states:
            picture.update(state)
        for every, place in places.items():
            if number % every == 0:
                frame = Frame(message.sent_at_ms, picture.news_since(place))
                found.append(frame.SerializeToString())
                places[every] = picture.place
    assert picture.has_ended
    views.write_public_match(worker.match.logged, ended := Match())
    return [*found, ended.SerializeToString()]


async def twins(seed, mode, leak=False):
    rng = random.Random(f"secrets {seed}")
    piles = first_arrangement(Play(seed, mode), rng)
    first = await run(seed, mode, piles, rng, leak)
    return first, await run(seed, mode, rearranged(piles, first.table, rng), rng, leak)


@pytest.mark.parametrize("mode", SEATS)
async def test_hidden_cards_and_secret_picks_change_no_byte_that_a_spectator_receives(mode):
    for seed in SEEDS:
        first, second = await twins(seed, mode)
        assert first.told_players != second.told_players
        assert received(first) == received(second), f"seed {seed}"


@pytest.mark.parametrize("mode", ["revealed", "1v1", "2v2"])
async def test_that_check_would_notice_one_seats_view(mode):
    first, second = await twins(1, mode, leak=True)
    assert received(first) != received(second)


def test_the_face_down_hand_empties_as_a_blind_players_does():
    game = Play(mode="blind").table.game
    state = game.begin(card_clash.Setup(card_clash.Mode.BLIND), card_clash.Deal(DECK))
    for clash in range(rules.LAST_CLASH):
        state = game.evolve(state, game.resolve(state, [card_clash.Pick(clash % 4)] * 2, b""))
        assert game.public_view(state) == game.view(state, 0)
    assert None in game.public_view(state).hand
