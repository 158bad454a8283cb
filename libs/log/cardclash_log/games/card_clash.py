"""Card Clash's messages."""

from cardclash_engine.card_clash import CARD_CLASH, rules
from cardclash_engine.card_clash import model as engine
from cardclash_engine.card_clash.cards import BY_CODE, Card
from cardclash_engine.game import Result
from cardclash_engine.table.view import View
from cardclash_log.enums import Twins
from cardclash_log.games.messages import Codec, GameMessages
from cardclash_proto.log.v1 import card_clash_pb2 as stored
from cardclash_proto.v1 import card_clash_pb2, common_pb2, play_pb2

MODES = Twins(engine.Mode, common_pb2.Mode, "MODE_")

_SLOT_CODES: dict[Card | engine.Hidden | None, str] = {
    None: "",
    engine.Hidden.FACE_DOWN: "?",
    **{card: code for code, card in BY_CODE.items()},
}


def _write_setup(setup: engine.Setup, out: stored.CardClashSetup) -> None:
    out.mode = MODES.number[setup.mode]


def _read_setup(message: stored.CardClashSetup) -> engine.Setup:
    return engine.Setup(MODES.member[message.mode])


def _write_deal(deal: engine.Deal, out: stored.CardClashDeal) -> None:
    out.deck.extend([card.code for card in deal.deck])


def _read_deal(message: stored.CardClashDeal) -> engine.Deal:
    return engine.Deal(tuple([BY_CODE[code] for code in message.deck]))


def _write_move(pick: engine.Pick, out: stored.CardClashMove) -> None:
    out.slot, out.boost = pick


def _read_move(message: stored.CardClashMove) -> engine.Pick:
    return engine.Pick(message.slot, message.boost)


def _write_reveal(reveal: engine.Reveal, out: stored.CardClashReveal) -> None:
    for slot, card, boosted, points, boosts_left in reveal.plays:
        out.plays.add(
            slot=slot, card=card.code, boosted=boosted, points=points, boosts_left=boosts_left
        )
    out.upset = reveal.upset
    out.result = reveal.result or ""


def _read_reveal(message: stored.CardClashReveal) -> engine.Reveal:
    first, second = [
        engine.Play(play.slot, BY_CODE[play.card], play.boosted, play.points, play.boosts_left)
        for play in message.plays
    ]
    result = Result(message.result) if message.result else None
    return engine.Reveal((first, second), message.upset, result)


def _write_view(
    table: View, highlight: engine.Pick | None, out: card_clash_pb2.CardClashView
) -> None:
    view: engine.View = table.game
    out.hand.extend([_SLOT_CODES[card] for card in view.hand])
    out.boosts.extend(view.boosts)
    out.score.extend(view.score)
    out.cards_in_deck = view.cards_in_deck
    if not table.disclosure:
        out.doubled = rules.is_doubled(table.turn)
        out.sudden_death = rules.is_sudden_death(table.turn)
    if table.own_move:
        out.locked.slot, out.locked.boost = table.own_move
    elif highlight:
        out.highlight = highlight.slot
    for number, timed_out in enumerate(table.timed_out, table.turn - len(table.timed_out)):
        (first, second), upset, _ = view.reveals[number - 1]
        out.clashes.add(
            number=number,
            slots=(first.slot, second.slot),
            cards=(first.card.code, second.card.code),
            boosted=(first.boosted, second.boosted),
            points=(first.points, second.points),
            timed_out=timed_out,
            upset=upset,
            doubled=rules.is_doubled(number),
        )


def _read_command(request: play_pb2.AttachRequest) -> tuple[int, engine.Pick] | None:
    if request.HasField("lock_in"):
        lock_in = request.lock_in
        return lock_in.clash, engine.Pick(lock_in.slot, lock_in.boost)
    if request.HasField("highlight"):
        return request.highlight.clash, engine.Pick(request.highlight.slot)
    return None


CARD_CLASH_MESSAGES = GameMessages(
    name=CARD_CLASH.name,
    field="card_clash",
    api_game=common_pb2.GAME_CARD_CLASH,
    seats={common_pb2.MODE_REVEALED: 2, common_pb2.MODE_BLIND: 2},
    mode_of=lambda setup: MODES.number[setup.mode],
    setup=Codec(_write_setup, _read_setup),
    deal=Codec(_write_deal, _read_deal),
    move=Codec(_write_move, _read_move),
    reveal=Codec(_write_reveal, _read_reveal),
    write_view=_write_view,
    read_command=_read_command,
    title="Card Clash",
    rated_modes=(common_pb2.MODE_REVEALED,),
    mode_titles={common_pb2.MODE_REVEALED: "Revealed", common_pb2.MODE_BLIND: "Blind"},
    growing_lists=("clashes",),
)
