"""`audit verify` on a tournament's file, whose forger recomputes every chain and readable field."""

import random
from dataclasses import dataclass, replace
from functools import cache

import pytest

from cardclash_audit.verification import verify_file
from cardclash_engine.table.commands import Connect, Leave
from cardclash_engine.table.events import Kind
from cardclash_engine.tournament import commands, draw, pairings, reports
from cardclash_engine.tournament import events as ev
from cardclash_log.chain import head_of
from cardclash_log.export import first_line, last_line, match_lines
from cardclash_log.payments import Entry, Ledger
from cardclash_log.tournament import codec
from cardclash_log.tournament.export import tournament_lines
from cardclash_log.tournament.verify import verify_record
from cardclash_log.verify import WrongEventError
from tests.audit.running import offline
from tests.log.forgery import changed, find
from tests.support.matches import CLOCKS, Play, an_id
from tests.tournaments.brackets import NOW_MS, Bracket

ID = an_id(random.Random("cup"))
IN_THE_CUP = {"kind": Kind.TOURNAMENT, "tournament_id": ID, "started_at_ms": NOW_MS}


def match_of(players, seed, loser=1, **start):
    return Play(seed, fee=0, people=players, **IN_THE_CUP | start).deal().turn().do(Leave(loser))


def report(cup, number, play):
    cup.do(commands.CallMatch(number, play.id))
    ending = play.table.ending
    losers = reports.losers([s.outcome for s in ending.seats], reports.absent_seats(play.table))
    cup.do(commands.ReportMatch(play.id, ending.reason, losers, head_of(play.stored)))


@dataclass(frozen=True)
class File:
    log: list
    plays: list
    moves: list  # each transfer's kind, and what it adds to which account
    kept_head: bytes | None = None

    @property
    def stored(self):
        return [codec.encode(event, at_ms) for at_ms, event in self.log]

    @property
    def text(self):
        entries = [
            Entry(number, kind, *side, NOW_MS)
            for number, (kind, account, coins) in enumerate(self.moves)
            for side in ((account, coins), (f"pool:{ID}", -coins))
        ]
        ledger = Ledger(entries, self.kept_head or head_of(self.stored))
        matches = "".join(match_lines(play.id, play.stored) for play in self.plays)
        record = tournament_lines(ID, self.stored, ledger)
        return first_line() + record + matches + last_line(len(self.plays))

    def but(self, kind, **fields):
        return replace(self, log=changed(self.log, find(self.log, kind), **fields))

    def moving(self, *more, without=()):
        return replace(self, moves=[m for m in self.moves if m not in without] + [*more])

    def playing(self, play):
        return replace(self, plays=[play, *self.plays[1:]])


@cache
def honest(called_off=False):
    """Five play after a sixth has withdrawn. A fee of a seventh came late, and went back."""
    cup, plays = Bracket(tournament_id=ID, house_coins=50), []
    cup.enter("gone")
    cup.do(commands.Withdraw("gone"))
    cup.start(5)
    while ready := pairings.ready_pairings(cup.state):
        plays.append(match_of(ready[0].players, len(plays)))
        report(cup, ready[0].number, plays[-1])
        if called_off:
            cup.do(commands.CallOff(ev.CallOffReason.OPERATOR))
    fees = [("entry", "house", -50), *(("entry", f"player:p{n}", -10) for n in range(5))]
    back = [("entry", f"player:{who}", n) for who in ("gone", "late") for n in (-10, 10)]
    if called_off:
        back += [(kind, account, -coins) for kind, account, coins in fees]
    else:
        back += [("prize", f"player:{who}", n) for who, _, n in cup.state.ending.standings if n]
    return File(cup.log, plays, fees + back)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cup.jsonl"


def verify(path, text, *options, code):
    path.write_text(text)
    return offline.json("audit", "verify", path, *options, code=code)


def test_an_honest_file_verifies_against_its_pins_and_is_told(path):
    file = honest()
    pins = "--head", head_of(file.stored).hex(), "--fingerprint", draw.commitment(bytes(32)).hex()
    verdict = verify(path, file.text, *pins, code=0)
    champion = file.log[-1][1].standings[0].player_id
    [cup] = verdict["tournaments"]
    assert (verdict["matches"], cup["players"], cup["pool"], cup["winner"]) == (4, 5, 100, champion)
    assert "record_not_sealed" in [one["code"] for one in verdict["unchecked"]]
    assert f"place 1: {champion} wins 70" in offline.text("audit", "replay", path)
    assert "Seat 1 leaves" in offline.text("audit", "replay", path, "--match", file.plays[0].id)
    for option in pins[::2]:
        assert verify(path, file.text, option, "ab" * 32, code=1)["tournaments"][0]["pool"] == 0
    assert verify(path, honest(called_off=True).text, code=0)["tournaments"][0]["winner"] is None


def _first(file, kind):
    return file.log[find(file.log, kind)][1]


def _people(file):
    return [who.player_id for who in file.plays[0].start.occupants]


def _prize(file):
    return next(move for move in file.moves if move[0] == "prize")


def _no_show(file):
    """The first match was abandoned by its seat 0, and seat 1 was there."""
    start = {**IN_THE_CUP, "clocks": CLOCKS._replace(grace_ms=4000)}
    play = Play(0, fee=0, people=_people(file), **start).do(Connect(1)).wait_out()
    ended = {"reason": play.table.ending.reason, "head": head_of(play.stored)}
    return file.playing(play).but(ev.MatchReported, **ended)


FORGERIES = {
    "the seed and the entropy give": lambda f: f.but(
        ev.Drawn, slots=_first(f, ev.Drawn).slots[::-1]
    ),
    "drawn.draw_seed is": lambda f: f.but(ev.Created, seed=b"x" * 32),
    "must add up to 100": lambda f: f.but(
        ev.Created, terms=_first(f, ev.Created).terms._replace(split=(99,))
    ),
    "pairing_decided.winner_id is": lambda f: f.but(ev.PairingDecided, winner="gone"),
    "pairing_decided.by is": lambda f: f.but(ev.PairingDecided, by=ev.DecidedBy.LOT),
    "nobody loses a match that never began": lambda f: f.but(ev.MatchReported, reason=None),
    "finished.standings[0].prize is 71": lambda f: f.but(
        ev.Finished,
        standings=tuple(s._replace(prize=s.prize + 1) for s in f.log[-1][1].standings),
    ),
    "it is missing: the rules give finished": lambda f: replace(f, log=f.log[:-1]),
    "nothing may follow the ending": lambda f: replace(f, log=[*f.log, f.log[1]]),
    "the losing seats [1], but its log has [0]": lambda f: f.playing(match_of(_people(f), 0, 0)),
    "the bracket has the losing seats [1], but": _no_show,
    "the bracket has the head": lambda f: f.playing(match_of(_people(f), 0, earns_xp=True)),
    "the bracket has the players": lambda f: f.playing(match_of([_people(f)[0], "ringer"], 0)),
    'its log has "friends"': lambda f: f.playing(match_of(_people(f), 0, kind=Kind.FRIENDS)),
    'its log has "other"': lambda f: f.playing(match_of(_people(f), 0, tournament_id="other")),
    "the game and mode": lambda f: f.playing(match_of(_people(f), 0, mode="blind")),
    "played before the tournament": lambda f: f.playing(match_of(_people(f), 0, started_at_ms=1)),
    "is between two people": lambda f: f.playing(match_of(_people(f), 0, 0, bots=[1])),
    "but the export lacks it": lambda f: replace(f, plays=f.plays[1:]),
    "but is not in its bracket": lambda f: replace(f, plays=[*f.plays, match_of(["a", "b"], 9)]),
    "p0 has no entries, but should have paid 10": lambda f: f.moving(
        without=[("entry", "player:p0", -10)]
    ),
    "house has no entries": lambda f: f.moving(without=[("entry", "house", -50)]),
    "each should be of 10": lambda f: f.moving(("entry", "player:p1", -3)),
    "late has entries of -10, and is owed 10": lambda f: f.moving(
        without=[("entry", "player:late", 10)]
    ),
    "hands back 10 too much": lambda f: f.moving(("entry", "player:gone", 10)),
    "house has entries of -50, and is owed 50": lambda f: honest(called_off=True).moving(
        without=[("entry", "house", 50)]
    ),
    "won 70, but has prizes of +70, +70": lambda f: f.moving(_prize(f)),
    "friend won 0, but has prizes of +70": lambda f: f.moving(
        ("prize", "player:friend", 70), without=[_prize(f)]
    ),
    "its pool holds 70": lambda f: f.moving(without=[_prize(f)]),
    "is not an entry or a prize": lambda f: f.moving(("grant", "player:p0", 0)),
    "but its pool kept": lambda f: replace(f, kept_head=b"another"),
}


@pytest.mark.parametrize("words", FORGERIES)
def test_each_forgery_is_named(path, words):
    path.write_text(FORGERIES[words](honest()).text)
    faults = verify_file(str(path)).faults
    assert any(words in fault.problem for fault in faults), faults


def test_a_readable_field_cannot_differ_from_the_bytes(path):
    text = honest().text.replace('"prize":70', '"prize":7')
    [fault] = verify(path, text, code=1)["problems"]
    assert "prize reads 7, but the hashed bytes say 70" in fault["problem"]


def test_a_match_without_its_tournament_verifies_and_says_so(path):
    play = honest().plays[0]
    verdict = verify(path, first_line() + match_lines(play.id, play.stored) + last_line(1), code=0)
    assert "no_bracket" in [one["code"] for one in verdict["unchecked"]]


def test_the_report_counts_a_tournaments_matches(path):
    path.write_text(honest().text)
    report = offline.json("audit", "report", path)
    assert (report["matches"], report["invalid"], report["passed_coins"]) == (4, 0, [])


def test_no_damage_to_a_record_gets_past_or_crashes():
    chance, stored = random.Random(1), honest().stored
    for _ in range(400):
        events, seq = [*stored], chance.randrange(len(stored))
        damaged = bytearray(events[seq])
        damaged[chance.randrange(len(damaged))] ^= chance.randrange(1, 256)
        events[seq] = bytes(damaged)
        with pytest.raises(WrongEventError):
            verify_record(ID, events, head_of(stored))
        tournament_lines(ID, events)
