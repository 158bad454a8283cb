"""Clash Cardz's messages."""

from functools import lru_cache

from cardclash_engine.clash_cardz import CLASH_CARDZ, rules
from cardclash_engine.clash_cardz import model as engine
from cardclash_engine.clash_cardz.cards import Blocks, Card, Effect, Element, Kind
from cardclash_engine.clash_cardz.text import rules_text
from cardclash_engine.game import Result
from cardclash_engine.table.view import View
from cardclash_log.enums import Twins
from cardclash_log.games.messages import Codec, GameMessages
from cardclash_proto.log.v1 import clash_cardz_pb2 as stored
from cardclash_proto.v1 import clash_cardz_pb2 as public
from cardclash_proto.v1 import common_pb2, play_pb2

ELEMENTS = Twins(Element, public.Element, "ELEMENT_")
EFFECT_KINDS = Twins(Kind, public.EffectKind, "EFFECT_KIND_")
BLOCKS = Twins(Blocks, public.Blocks, "BLOCKS_")
STEP_KINDS = Twins(engine.What, public.StepKind, "STEP_KIND_")

_SEATS = {common_pb2.MODE_ONE_VS_ONE: 2, common_pb2.MODE_TWO_VS_TWO: 4}
_MODES = {seats: mode for mode, seats in _SEATS.items()}
_TIE = -1


def write_card(card: Card, out: public.CardDefinition) -> None:
    """A card as the API shows it, with its rules text."""
    out.MergeFromString(_card_bytes(card, rules_text(card)))


@lru_cache(maxsize=4096)
def _card_bytes(card: Card, text: str) -> bytes:
    out = public.CardDefinition(
        id=card.id,
        name=card.name,
        element=ELEMENTS.number[card.element],
        damage=card.damage,
        heal=card.heal,
        groups=card.groups,
        rules_text=text,
    )
    if effect := card.effect:
        _write_effect(effect, out.effect)
    return out.SerializeToString()


def _write_effect(effect: Effect, out: public.Effect) -> None:
    kind, out.percent, out.amount, out.turns, out.factor, element, blocks, condition = effect
    out.kind = EFFECT_KINDS.number[kind]
    if element:
        out.element = ELEMENTS.number[element]
    if blocks:
        out.blocks = BLOCKS.number[blocks]
    out.condition = condition or ""


def read_card(message: public.CardDefinition) -> Card:
    return Card(
        message.id,
        message.name,
        ELEMENTS.member[message.element],
        message.damage,
        message.heal,
        tuple(message.groups),
        _read_effect(message.effect) if message.HasField("effect") else None,
    )


def _read_effect(message: public.Effect) -> Effect:
    return Effect(
        EFFECT_KINDS.member[message.kind],
        message.percent,
        message.amount,
        message.turns,
        message.factor,
        ELEMENTS.member[message.element] if message.element else None,
        BLOCKS.member[message.blocks] if message.blocks else None,
        message.condition or None,
    )


def _write_setup(setup: engine.Setup, out: stored.ClashCardzSetup) -> None:
    out.set_version = setup.set_version
    for card in setup.cards:
        out.cards.add().MergeFromString(_card_bytes(card, ""))
    index = {card.id: i for i, card in enumerate(setup.cards)}
    for deck in setup.decks:
        out.decks.add(cards=[index[card] for card in deck or ()], drawn=deck is None)
    for name, cards in setup.bot_decks:
        out.bot_decks.add(cards=[index[card] for card in cards], name=name)


def _read_setup(message: stored.ClashCardzSetup) -> engine.Setup:
    cards = tuple(map(read_card, message.cards))
    if len({card.id for card in cards}) < len(cards):
        raise ValueError("two cards have the same id")
    if len(message.decks) not in _MODES:
        raise ValueError(f"Clash Cardz is not played by {len(message.decks)} seats")
    if any(deck.drawn for deck in message.decks) and not message.bot_decks:
        raise ValueError("a bot has no decks to draw from")

    def ids(deck: stored.ClashCardzDeck) -> tuple[str, ...]:
        return tuple([cards[i].id for i in deck.cards])

    return engine.Setup(
        message.set_version,
        cards,
        tuple([None if deck.drawn else ids(deck) for deck in message.decks]),
        tuple([engine.Deck(deck.name, ids(deck)) for deck in message.bot_decks]),
    )


def _write_deal(deal: engine.Deal, out: stored.ClashCardzDeal) -> None:
    for order, bot_deck in deal.seats:
        out.seats.add(order=order, bot_deck=bot_deck)


def _read_deal(message: stored.ClashCardzDeal) -> engine.Deal:
    seats = [
        engine.DealtDeck(tuple(seat.order), seat.bot_deck if seat.HasField("bot_deck") else None)
        for seat in message.seats
    ]
    return engine.Deal(tuple(seats))


def _write_reveal(reveal: engine.Reveal, out: stored.ClashCardzReveal) -> None:
    copies: dict[engine.Copy, int] = {}
    for what, seat, cause, effect, amount, other in reveal.steps:
        out.steps.add(
            kind=STEP_KINDS.number[what],
            seat=seat,
            cause=copies.setdefault(cause, len(copies)),
            effect=EFFECT_KINDS.number[effect] if effect else None,
            amount=amount,
            other=copies.setdefault(other, len(copies)) if other else None,
        )
    for copy, running, turns_left, carried in reveal.table:
        index = copies.setdefault(copy, len(copies))
        out.table.add(copy=index, running=running, turns_left=turns_left, carried_percent=carried)
    for card, seat, turn in copies:
        out.copies.add(card_id=card, seat=seat, turn=turn)
    out.flipped.extend(reveal.flipped)
    out.winners.extend([_TIE if winner is None else winner for winner in reveal.winners])
    out.hp.extend(reveal.hp)
    out.result = reveal.result or ""


def _read_reveal(message: stored.ClashCardzReveal) -> engine.Reveal:
    copies = [engine.Copy(copy.card_id, copy.seat, copy.turn) for copy in message.copies]
    steps = [
        engine.Step(
            STEP_KINDS.member[step.kind],
            step.seat,
            copies[step.cause],
            EFFECT_KINDS.member[step.effect] if step.effect else None,
            step.amount,
            copies[step.other] if step.HasField("other") else None,
        )
        for step in message.steps
    ]
    table = [
        engine.Active(copies[card.copy], card.running, card.turns_left, card.carried_percent)
        for card in message.table
    ]
    hp0, hp1 = message.hp
    return engine.Reveal(
        tuple(message.flipped),
        tuple([None if winner == _TIE else winner for winner in message.winners]),
        tuple(steps),
        tuple(table),
        (hp0, hp1),
        Result(message.result) if message.result else None,
    )


def _write_view(table: View, highlight: None, out: public.ClashCardzView) -> None:
    view: engine.View = table.game
    turns_known = len(view.reveals) - len(table.timed_out)
    news = view.reveals[turns_known:]
    shown = set[str]().union(*map(rules.face_up, news))
    if not turns_known:
        shown.update(view.deck)
        out.deck.extend(view.deck)
    out.set_version = view.set_version
    for card in view.cards:
        if card.id in shown:
            write_card(card, out.cards.add())
    out.hp.extend(view.hp)
    for cards_to_draw, discarded in zip(view.cards_to_draw, view.discard_piles, strict=True):
        out.piles.add(cards_to_draw=cards_to_draw, discarded=discarded)
    for active in view.table:
        _write_active(active, out.table.add())
    for number, reveal in enumerate(news, turns_known + 1):
        _write_turn(reveal, out.turns.add(number=number))


def _write_turn(reveal: engine.Reveal, out: public.Turn) -> None:
    out.flipped.extend(reveal.flipped)
    for winner in reveal.winners:
        out.lanes.add(winner=winner)
    for what, seat, cause, effect, amount, other in reveal.steps:
        step = out.steps.add(kind=STEP_KINDS.number[what], seat=seat, amount=amount)
        _write_copy(cause, step.cause)
        if effect:
            step.effect = EFFECT_KINDS.number[effect]
        if other:
            _write_copy(other, step.other)
    for active in reveal.table:
        _write_active(active, out.table.add())
    out.hp.extend(reveal.hp)


def _write_active(active: engine.Active, out: public.ActiveCard) -> None:
    copy, out.running, out.turns_left, out.carried_percent = active
    _write_copy(copy, out.copy)


def _write_copy(copy: engine.Copy, out: public.CardCopy) -> None:
    out.card_id, out.seat, out.turn = copy


def _read_command(request: play_pb2.AttachRequest) -> tuple[int, engine.Flip] | None:
    return (request.flip.turn, engine.Flip()) if request.HasField("flip") else None


CLASH_CARDZ_MESSAGES = GameMessages(
    name=CLASH_CARDZ.name,
    field="clash_cardz",
    api_game=common_pb2.GAME_CLASH_CARDZ,
    seats=_SEATS,
    mode_of=lambda setup: _MODES[len(setup.decks)],
    setup=Codec(_write_setup, _read_setup),
    deal=Codec(_write_deal, _read_deal),
    move=Codec(write=lambda flip, out: None, read=lambda message: engine.Flip()),
    reveal=Codec(_write_reveal, _read_reveal),
    write_view=_write_view,
    read_command=_read_command,
    title="Clash Cardz",
    rated_modes=(common_pb2.MODE_ONE_VS_ONE, common_pb2.MODE_TWO_VS_TWO),
    mode_titles={common_pb2.MODE_ONE_VS_ONE: "1v1", common_pb2.MODE_TWO_VS_TWO: "2v2"},
    growing_lists=("cards", "turns"),
)
