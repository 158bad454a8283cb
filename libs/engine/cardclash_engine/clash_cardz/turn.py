"""One turn, in the numbered steps of docs/players/clash-cardz.md."""

from cardclash_engine.clash_cardz import effects
from cardclash_engine.clash_cardz.board import Board, Contestant, InPlay
from cardclash_engine.clash_cardz.cards import BEATS, TRAITS, Blocks, Kind, Stays
from cardclash_engine.clash_cardz.model import Active, Copy, Reveal, State, What
from cardclash_engine.game import Result, side_of

_Phase = tuple[tuple[Kind, effects.Rule], ...]

# The effects that act at each point of a turn, in their order.
_ROULETTE: _Phase = ((Kind.ROULETTE, effects.roulette),)
_INFATUATION: _Phase = ((Kind.INFATUATION, effects.infatuation),)
_STUN: _Phase = ((Kind.STUN, effects.stun),)
_ON_ACTIVATING: _Phase = ((Kind.REVIVE, effects.revive),)
_BASE_OF_HIT: _Phase = ((Kind.DAMAGE_BOOSTING_3, effects.damage_boosting_3),)
_BOOSTS: _Phase = (
    (Kind.DAMAGE_BOOSTING_1, effects.damage_boosting_1),
    (Kind.DAMAGE_BOOSTING_2, effects.damage_boosting_2),
)
_NERFS: _Phase = ((Kind.DAMAGE_NERFING, effects.damage_nerfing),)
_HEALS: _Phase = ((Kind.MULTI_HEAL, effects.multi_heal),)
_LATE_HITS: _Phase = (
    (Kind.MULTI_ATTACK_1, effects.multi_attack_1),
    (Kind.MULTI_ATTACK_2, effects.multi_attack_2),
    (Kind.HAUNT, effects.haunt),
)
_TOTALS: _Phase = (
    (Kind.DAMAGE_REDUCTION, effects.damage_reduction),
    (Kind.CONVERSION_HEAL, effects.conversion_heal),
    (Kind.DAMAGE_REFLECTING, effects.damage_reflecting),
)


def play(state: State, key: bytes) -> Reveal:
    board = Board(state, key)
    seats = board.seats
    for seat in seats:
        _act(seat, _ROULETTE)  # 1
    if _a_pile_is_empty(seats):  # 2
        return _account(board, (), (), state.hp, over=True)
    for seat in seats:
        _act(seat, _INFATUATION)  # 3
        top, seat.draw_pile = seat.draw_pile[0], seat.draw_pile[1:]  # 4
        seat.flipped = InPlay(Copy(top, seat.number, board.turn), state.cards[top])
        seat.active.append(seat.flipped)
    winners = [_winner(seats[n], seats[n + 1]) for n in range(0, len(seats), 2)]
    attackers = [winner for winner in winners if winner]  # 5
    for winner in attackers:
        _attack(winner, winner.foe)  # 6 to 9
    hp = list(state.hp)
    for winner in attackers:
        for seat in (winner, winner.foe):
            hp[side_of(seat.number)] += seat.healing - seat.incoming - seat.reflected
            _clean_up(seat)  # 10
    return _account(
        board,
        tuple([seat.flipped.copy.card for seat in seats]),
        tuple([winner.number if winner else None for winner in winners]),
        (hp[0], hp[1]),
        # An empty pile ends the game at the next step 2, and no hp can change before then.
        over=min(hp) <= 0 or _a_pile_is_empty(seats),  # 11
    )


def _act(owner: Contestant, phase: _Phase) -> None:
    if owner.effects:
        for kind, rule in phase:
            if kind in owner.effects:
                rule(owner, owner.effects[kind])


def _a_pile_is_empty(seats: list[Contestant]) -> bool:
    return not all(seat.draw_pile for seat in seats)


def _winner(one: Contestant, other: Contestant) -> Contestant | None:
    for seat in (one, other):
        waiting = seat.effects and seat.effects.get(Kind.PRIORITY)
        if waiting and effects.priority(seat, waiting):
            return seat
    element, other_element = one.flipped.card.element, other.flipped.card.element
    if element is other_element:
        return None
    return one if BEATS[element] is other_element else other


def _attack(winner: Contestant, loser: Contestant) -> None:
    lane = (winner, loser)
    for seat in lane:
        effect = seat.flipped.card.effect
        if effect and effect.kind is Kind.DISABLE and _check_condition(seat):
            seat.note(What.ACTIVATED, seat.flipped)
            effects.disable(seat, [seat.flipped])
    for seat in lane:
        _act(seat, _STUN)
    _activate(winner)  # 6
    _hit(winner, loser)  # 7
    _heal(winner)
    for seat in lane:  # 8
        if not seat.attack_blocked_by:
            _act(seat, _LATE_HITS)
        else:
            for kind, _ in _LATE_HITS:
                for card in seat.effects.get(kind, ()):
                    seat.note(What.ATTACK_BLOCKED, seat.attack_blocked_by, other=card.copy)
    for seat in lane:  # 9
        if seat.incoming:
            _act(seat, _TOTALS)


def _check_condition(seat: Contestant) -> bool:
    met = seat.condition_met()
    if not met:
        seat.note(What.CONDITION_UNMET, seat.flipped)
    return met


def _activate(winner: Contestant) -> None:
    card = winner.flipped
    effect = card.card.effect
    if effect is None or effect.kind is Kind.DISABLE or not _check_condition(winner):
        return
    _, stays, sort = TRAITS[effect.kind]
    stopped_by = winner.disabled_by
    if sort and not stopped_by:
        stopped_by = winner.attack_blocked_by if sort is Blocks.ATTACK else winner.heal_blocked_by
    if stopped_by:
        winner.note(What.EFFECT_STOPPED, stopped_by, other=card.copy)
        return
    winner.note(What.ACTIVATED, card)
    if stays is Stays.NO:
        winner.effects[effect.kind] = [card]
        _act(winner, _ON_ACTIVATING)
    else:
        card.running = True
        card.turns_left = 1 if stays is Stays.ONE_TURN else effect.turns


def _hit(winner: Contestant, loser: Contestant) -> None:
    card = winner.flipped
    if winner.attack_blocked_by:
        winner.note(What.ATTACK_BLOCKED, winner.attack_blocked_by, other=card.copy)
        return
    if card.card.damage:
        loser.incoming = card.card.damage
        loser.note_plain(What.HIT, card, card.card.damage)
    _act(winner, _BASE_OF_HIT)
    if loser.incoming:
        _act(winner, _BOOSTS)
        _act(loser, _NERFS)


def _heal(winner: Contestant) -> None:
    card = winner.flipped
    if not card.card.heal:
        return
    if winner.heal_blocked_by:
        winner.note(What.HEAL_BLOCKED, winner.heal_blocked_by, other=card.copy)
        return
    winner.healing = card.card.heal
    winner.note_plain(What.HEALED, card, card.card.heal)
    _act(winner, _HEALS)


def _clean_up(seat: Contestant) -> None:
    for card in seat.active:
        if card.turns_left and card is not seat.flipped:
            card.turns_left -= 1
            card.running = card.turns_left > 0
    seat.active = [card for card in seat.active if card.running]


def _account(
    board: Board,
    flipped: tuple[str, ...],
    winners: tuple[int | None, ...],
    hp: tuple[int, int],
    over: bool,
) -> Reveal:
    table = [
        Active(card.copy, card.running, card.turns_left, card.carried)
        for seat in board.seats
        for card in seat.active
    ]
    result = Result.of_totals(*hp) if over else None
    return Reveal(flipped, winners, tuple(board.steps), tuple(table), hp, result)
