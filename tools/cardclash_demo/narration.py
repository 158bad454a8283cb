"""A match in words, from what one seat's client sees."""

from collections.abc import Callable, Iterator, Sequence

from cardclash import EndReason, Game, Match, Mode, Outcome, Result
from cardclash_proto.v1 import clash_cardz_pb2

_TITLES = {
    Mode.REVEALED: "Card Clash, Revealed",
    Mode.BLIND: "Card Clash, Blind",
    Mode.ONE_VS_ONE: "Clash Cardz, 1v1",
    Mode.TWO_VS_TWO: "Clash Cardz, 2v2",
}
_OUTCOMES = {Outcome.WIN: "won", Outcome.LOSS: "lost", Outcome.DRAW: "drew", Outcome.VOID: "void"}


def title(mode: Mode) -> str:
    return _TITLES[mode]


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


async def tell(match: Match, say: Callable[[str], None]) -> None:
    names = [player.name for player in match.players]
    sides = listed(names[0::2]), listed(names[1::2])
    say("")
    say(f"Match {match.id}: {sides[0]} against {sides[1]}.")
    say(f"The pot holds {match.fee * len(names):,} coins.")
    say(f"The seed's fingerprint is {match.info.fingerprint.hex()}.")
    say("")
    told = 0

    def has_news() -> bool:
        return len(match.reveal_times_s) > told

    while await match.wait_for(has_news):
        lines = _clash if match.game is Game.CARD_CLASH else _flip
        for line in lines(match, told, names):
            say(line)
        told += 1
    say("")
    say(_ending(match, sides))


def _clash(match: Match, index: int, names: Sequence[str]) -> Iterator[str]:
    clash = match.clashes[index]
    plays = [
        f"{name} {card + '+Boost' * boosted:<9}"
        for name, card, boosted in zip(names, clash.cards, clash.boosted, strict=True)
    ]
    scored = [f"{name} +{won}" for name, won in zip(names, clash.points, strict=True) if won]
    notes = [*(scored or ["tie"]), *["upset"] * clash.upset, *["doubled"] * clash.doubled]
    score = [sum(past.points[seat] for past in match.clashes[: index + 1]) for seat in (0, 1)]
    standing = f"{score[0]:>3} : {score[1]:<3}"
    yield f"Clash {clash.number:>2}  {' '.join(plays)} {standing}  {', '.join(notes)}"


def _flip(match: Match, index: int, names: Sequence[str]) -> Iterator[str]:
    turn = match.flips[index]
    cards = [match.cards[card_id] for card_id in turn.flipped]
    shown = [
        f"{name}'s {card.name} ({_colour(card)})" for name, card in zip(names, cards, strict=False)
    ]
    yield f"Turn {turn.number:>2}  hp {turn.hp[0]} : {turn.hp[1]}"
    for number, lane in enumerate(turn.lanes):
        if lane.HasField("winner"):
            yield f"    {shown[lane.winner]} beats {shown[lane.winner ^ 1]}."
        else:
            yield f"    {shown[2 * number]} ties with {shown[2 * number + 1]}."
    for step in turn.steps:
        if step.kind == clash_cardz_pb2.STEP_KIND_ACTIVATED:
            card = match.cards[step.cause.card_id]
            yield f"      {card.name}: {card.rules_text}"


def _colour(card: clash_cardz_pb2.CardDefinition) -> str:
    return clash_cardz_pb2.Element.Name(card.element).removeprefix("ELEMENT_").title()


def _ending(match: Match, sides: tuple[str, str]) -> str:
    ending = match.state.ending
    reason = EndReason(ending.reason)
    totals = " to ".join(map(str, sorted(match.totals, reverse=True)))
    if reason is EndReason.WON:
        winners = sides[Outcome(ending.seats[1].outcome) is Outcome.WIN]
        return f"The match goes to {winners}, {totals}."
    if reason is EndReason.DRAWN:
        return f"The match is drawn, {totals}."
    return f"The match ends early: {reason.name.lower().replace('_', ' ')}."


def payout(name: str, fee: int, result: Result, balance: int) -> str:
    coins = f"{result.coins - fee:+,} coins"
    outcome = _OUTCOMES[result.outcome]
    return f"{name:<6}{outcome:<5}{coins:>14}  {result.xp:+3} XP  balance {balance:,}"


def fairness(results: Sequence[Result]) -> Iterator[str]:
    checks = [result.fairness for result in results if result.fairness]
    problems = sorted({problem for check in checks for problem in check.problems})
    if not all(check.entropy_in_key or not check.dealt for check in checks):
        problems.append("a player's entropy is not in the key")
    if problems:
        yield from (f"Fairness check FAILED: {problem}." for problem in problems)
    elif any(check.dealt for check in checks):
        yield "Fairness check passed: the seed fits its fingerprint, each player's entropy is in"
        yield "the key, and every card shown follows from the shuffle."
    else:
        yield "Fairness check passed: the seed fits its fingerprint, and no card was dealt."
