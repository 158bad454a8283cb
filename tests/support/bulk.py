"""Fills a local stack with finished matches, far faster than playing them.

    python -m tests.support.bulk 100000 --data-dir DIR

The engine plays a pool of matches. Each stored match is one of those with its own id, players,
time and chain, so every one verifies and reconciles; only the shuffles repeat. Nobody else may
play on the stack meanwhile.
"""

import argparse
import random
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import psycopg

from cardclash_engine.table.events import Occupant, Payout, Revealed
from cardclash_log import chain, codec, views
from cardclash_log.games import BY_NAME
from cardclash_match.records.model import history_rows
from cardclash_proto.bus.v1.events_pb2 import MatchEnded
from cardclash_proto.log.v1.log_pb2 import Append
from cardclash_runtime.ids import first_id_at, now_ms
from cardclash_runtime.periods import moment
from cardclash_stack.control import RunningStack
from tests.support.invariants import SUMS_OF_HISTORY
from tests.support.matches import an_id, played

GRANT = 10**9
_CHUNK = 2000
_TABLES = (
    "gateway.accounts (id, name)",
    "wallet.credits (key, transfer_id, account, amount, note)",
    "wallet.entries (transfer_id, amount, balance, at, match_id, kind, account)",
    "wallet.pots (match_id, at, fee, payers)",
    "wallet.settlements (match_id, at, head, shares)",
    "match.log (match_id, seq, head, events)",
    "match.endings (match_id, ended_at, fee, game, ending, winners, announcement)",
    "match.history (player_id, ended_at_ms, match_id, xp, counts_as)",
)


def usual_pool(size, cardz_share=0.0):
    """Mostly Card Clash between people, played out, with some of every other way."""
    rng = random.Random(size)
    for seed in range(size):
        story = rng.choices(
            ["played out", "eventful", "leaves", "leaves early", "restart"], [90, 4, 2, 2, 2]
        )
        modes = ["1v1", "2v2"] if rng.random() < cardz_share else ["revealed", "blind"]
        bots = [1] if rng.random() < 0.1 else []
        yield played(story[0], seed, rng.choice(modes), bots=bots, fee=rng.choice([100, 500]))


class Template:
    """A played match, cut into rows as the server commits them: one up to each reveal."""

    def __init__(self, play):
        self.table, self.last_at_ms = play.table, play.log[-1][0]
        self.rows = [[]]
        for (_, event), stored in zip(play.log[1:-1], play.stored[1:-1], strict=True):
            self.rows[-1].append(stored)
            if isinstance(event, Revealed):
                self.rows.append([])
        self.rows = [(row, Append(events=row).SerializeToString()) for row in self.rows if row]

    def recast(self, people, **changes):
        """The table at the end, with other people in the seats."""
        start, ending = self.table.start, self.table.ending
        seats = zip(start.occupants, people, strict=False)
        occupants = tuple(who if who.bot else Occupant(person) for who, person in seats)
        renamed = {a.account: b.account for a, b in zip(start.occupants, occupants, strict=True)}
        payouts = tuple(Payout(renamed[account], coins) for account, coins in ending.payouts)
        return self.table._replace(
            start=replace(start, occupants=occupants, **changes),
            ending=replace(ending, payouts=payouts),
        )


class Loader:
    """Writes as the services would have. Call `add_players`, then `store` or `store_many`."""

    def __init__(self, admin_database_url):
        self._url = admin_database_url
        self._rng = random.Random()
        self._rows = {table.split()[0]: [] for table in _TABLES}

    def __enter__(self):
        self._sql = psycopg.connect(self._url)
        self._sql.execute("SET synchronous_commit = off")
        self._balances = dict(self._sql.execute("SELECT account, balance FROM wallet.accounts"))
        [self._transfer] = self._sql.execute("SELECT nextval('wallet.transfer_ids')").fetchone()
        return self

    def __exit__(self, kind, error, traceback):
        with self._sql:
            if error is None:
                self._finish()

    def add_players(self, count, at_ms, name="Player {}"):
        people = [an_id(self._rng) for _ in range(count)]
        for number, person in enumerate(people):
            self._rows["gateway.accounts"].append((person, name.format(number)))
            self._grant(f"player:{person}", at_ms)
        return people

    def store(self, play, people, started_at_ms):
        """Returns the new match's id. A pot opens 5 ms before its match and settles 5 ms after."""
        template = play if isinstance(play, Template) else Template(play)
        match_id = first_id_at(started_at_ms)[:14] + an_id(self._rng)[14:]
        table = template.recast(people, match_id=match_id, started_at_ms=started_at_ms)
        start, ending, ended_at_ms = table.start, table.ending, started_at_ms + template.last_at_ms
        head = self._add_log(template, table)
        summary = views.summary(views.Logged(table, head, template.last_at_ms))
        announced = MatchEnded(summary=summary, head=head, payouts=codec.payouts(ending))
        winners = [payout.account for payout in ending.payouts]
        result = start.fee, start.game, ending.reason.value, winners, announced.SerializeToString()
        self._rows["match.endings"].append((match_id, moment(ended_at_ms), *result))
        self._rows["match.history"] += history_rows(summary)
        if start.fee:
            self._add_pot(table, head, started_at_ms - 5, ended_at_ms + 5)
        if len(self._rows["match.endings"]) == _CHUNK:
            self._flush()
        return match_id

    def store_many(self, count, pool, players=1000, every_ms=100):
        """One starts every `every_ms`, and the last ended some minutes ago."""
        templates = [Template(play) for play in pool]
        first_ms = now_ms() - 600_000 - count * every_ms
        people = self.add_players(players, first_ms - 1000)
        self._grant("house", first_ms - 1000)
        for number in range(count):
            template = templates[number % len(templates)]
            self.store(template, self._rng.sample(people, 4), first_ms + number * every_ms)

    def _add_log(self, template, table):
        game, match_id = BY_NAME[table.start.game], table.start.match_id
        first = codec.encode(game, table.start, 0)
        last = codec.encode(game, table.ending, template.last_at_ms)
        ends = [([one], Append(events=[one]).SerializeToString()) for one in (first, last)]
        seq, head = 0, chain.ORIGIN
        for events, stored in (ends[0], *template.rows, ends[1]):
            for event in events:
                head = chain.link(head, event)
            self._rows["match.log"].append((match_id, seq, head, stored))
            seq += len(events)
        return head

    def _add_pot(self, table, head, opened_ms, settled_ms):
        match_id, fee = table.start.match_id, table.start.fee
        payers = [who.account for who in table.start.occupants]
        shares = [seat.coins for seat in table.ending.seats]
        fees, gains = Counter(), Counter()
        for payer, share in zip(payers, shares, strict=True):
            fees[payer] -= fee
            gains[payer] += share
        self._move("fee", fees, opened_ms, match_id)
        self._move("payout" if table.ending.payouts else "refund", +gains, settled_ms, match_id)
        self._rows["wallet.pots"].append((match_id, moment(opened_ms), fee, payers))
        self._rows["wallet.settlements"].append((match_id, moment(settled_ms), head, shares))

    def _grant(self, account, at_ms):
        self._move("grant", {account: GRANT}, at_ms)
        credit = f"bulk:{self._transfer}", self._transfer, account, GRANT, ""
        self._rows["wallet.credits"].append(credit)

    def _move(self, kind, amounts, at_ms, match_id=None):
        self._transfer += 1
        at, entries = moment(at_ms), self._rows["wallet.entries"]
        for account, coins in amounts.items():
            balance = self._balances[account] = self._balances.get(account, 0) + coins
            entries.append((self._transfer, coins, balance, at, match_id, kind, account))
        other = f"pot:{match_id}" if match_id else "mint"
        entries.append((self._transfer, -sum(amounts.values()), None, at, match_id, kind, other))

    def _flush(self):
        for table in _TABLES:
            rows = self._rows[table.split()[0]]
            with self._sql.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            rows.clear()

    def _finish(self):
        self._flush()
        sql = self._sql
        sql.execute("SELECT setval('wallet.transfer_ids', %s)", [self._transfer])
        sql.execute(
            "INSERT INTO wallet.accounts (account, balance) "
            "SELECT * FROM unnest(%s::text[], %s::bigint[]) "
            "ON CONFLICT (account) DO UPDATE SET balance = excluded.balance",
            [list(self._balances), list(self._balances.values())],
        )
        sql.execute("DELETE FROM match.standings")
        sql.execute(f"INSERT INTO match.standings {SUMS_OF_HISTORY}")
        sql.commit()
        sql.autocommit = True
        sql.execute(f"VACUUM ANALYZE {', '.join(self._rows)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("matches", type=int)
    parser.add_argument("--data-dir", type=Path, required=True, help="of a stack that is up")
    parser.add_argument("--players", type=int, default=1000)
    parser.add_argument("--pool", type=int, default=1000, help="how many the engine plays")
    parser.add_argument("--cardz-share", type=float, default=0.0)
    given = parser.parse_args()
    started_s = time.monotonic()
    url = RunningStack(given.data_dir).status().credentials.admin_database_url
    with Loader(url) as loader:
        pool = usual_pool(min(given.pool, given.matches), given.cardz_share)
        loader.store_many(given.matches, pool, given.players)
    print(f"stored {given.matches:,} matches in {time.monotonic() - started_s:.0f} s")


if __name__ == "__main__":
    main()
