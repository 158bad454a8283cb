"""Seeded matches of Clash Cardz for the replay screen, since the server's shuffle cannot be chosen.

The engine plays them, and they take the place of a real match's turns in the answer to GetMatch.
"""

from cardclash_cards import shipped_set
from cardclash_engine.clash_cardz import rules
from cardclash_engine.randomness import RandomStream
from cardclash_lab.clash_cardz.contenders import field_of, play
from cardclash_log.games.clash_cardz import _write_turn, write_card
from cardclash_proto.v1.history_pb2 import GetMatchResponse
from tests.web.wire import envelope

CARDS = shipped_set()


def played(seed, *deck_names):
    key = bytes([seed]) * 32
    stream = RandomStream(key, "decks")
    return play(CARDS, [each.draw(CARDS, stream) for each in field_of(deck_names, CARDS)], key)


def replay(visitor, match_id, end, seat=0):
    """Opens the replay of that match, with the turns of `end` and every player named alike."""

    def answer(route):
        real = route.fetch()
        body = real.body()
        size = int.from_bytes(body[1:5])
        message = GetMatchResponse.FromString(body[5 : 5 + size])
        match = message.match
        match.seat = seat
        del match.players[:]
        for _ in end.decks:
            match.players.add(name="Blib Bot", bot="house/1")
        view, seen = match.state.clash_cardz, rules.view(end, seat)
        view.Clear()
        view.deck.extend(seen.deck)
        for card in seen.cards:
            write_card(card, view.cards.add())
        for number, reveal in enumerate(seen.reveals, 1):
            _write_turn(reveal, view.turns.add(number=number))
        route.fulfill(
            content_type=real.headers["content-type"],
            body=envelope(message.SerializeToString()) + body[5 + size :],
        )

    visitor.page.route("**/GetMatch", answer)
    visitor.page.goto(f"/matches/{match_id}")
    visitor.sees("What happened in turn 1")
    visitor.page.unroute("**/GetMatch")


def go_to_turn(visitor, number):
    visitor.page.get_by_role("slider").fill(str(number))
    visitor.sees(f"What happened in turn {number}")
