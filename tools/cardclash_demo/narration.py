"""A match in words, from what one seat's client sees."""

from collections.abc import Callable, Iterator, Sequence

from cardclash import EndReason, Match, Mode, Outcome, Result
from cardclash_demo.games import GAMES
from cardclash_log.games import BY_MODE

_OUTCOMES = {Outcome.WIN: "won", Outcome.LOSS: "lost", Outcome.DRAW: "drew", Outcome.VOID: "void"}


def title(mode: Mode) -> str:
    game = BY_MODE[mode]
    return f"{game.title}, {game.mode_titles[mode]}"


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
        for line in GAMES[match.game].tell(match, told, names):
            say(line)
        told += 1
    say("")
    say(_ending(match, sides))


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
    seals = [check.seal for check in checks if check.seal]
    problems += sorted({seal.message for seal in seals if seal.alarming} - set(problems))
    if problems:
        yield from (f"Fairness check FAILED: {problem}." for problem in problems)
    elif any(check.dealt for check in checks):
        yield "Fairness check passed: the seed fits its fingerprint, each player's entropy is in"
        yield "the key, and every card shown follows from the shuffle."
    else:
        yield "Fairness check passed: the seed fits its fingerprint, and no card was dealt."
    if seals and not problems:
        yield f"Receipt: {seals[0].message}."
