"""What must hold whatever fails, read straight from the database as its administrator.

Each check returns one line for each violation. The line starts with the invariant's name.
"""

from collections import Counter, defaultdict
from itertools import groupby, pairwise
from typing import NamedTuple

from cardclash_engine.table.events import ClockStopped, EndReason, Kind, OutageCause
from cardclash_engine.table.state import Table
from cardclash_log import chain, codec, payments
from cardclash_log.stand_in import is_stand_in
from cardclash_log.verify import WrongEventError, verify_log
from cardclash_match.logs.model import STAND_IN_SEQ
from cardclash_match.records.boards.model import WIDTHS
from cardclash_proto.bus.v1.events_pb2 import MatchEnded, Pairing
from cardclash_proto.log.v1.log_pb2 import Append
from cardclash_proto.v1.lobby_pb2 import Lobby
from cardclash_runtime.ids import now_ms
from cardclash_runtime.periods import floor_ms
from cardclash_seal import leaves
from cardclash_seal.checkpoints import Checkpoint
from cardclash_seal.notes import Note
from cardclash_seal.tree import Frontier

SUMS_OF_HISTORY = """
    SELECT player_id, sum(xp), count(*) FILTER (WHERE counts_as = 'win'),
        count(*) FILTER (WHERE counts_as = 'loss'), count(*) FILTER (WHERE counts_as = 'draw')
    FROM match.history GROUP BY player_id"""

# One statement, and so one snapshot.
_AT_EVERY_READ = f"""
    WITH totals AS (SELECT account, sum(amount) AS coins FROM wallet.ledger GROUP BY account)
    SELECT 'zero sum: the ledger sums to ' || sum(coins) FROM totals HAVING sum(coins) <> 0
    UNION ALL
    SELECT format('no overdraft: %s has %s', account, coins) FROM totals
    WHERE coins < 0 AND account <> 'mint'
    UNION ALL
    SELECT format('true balance: %s shows %s but was given %s', account, balance, coins)
    FROM wallet.accounts LEFT JOIN totals USING (account) WHERE balance <> coalesce(coins, 0)
    UNION ALL
    SELECT format('resolved once: %s was %s twice', account, CASE WHEN amount > 0
        THEN 'filled' ELSE 'emptied' END)
    FROM (SELECT account, sign(amount) AS amount FROM wallet.ledger WHERE account LIKE 'pot:%') p
    GROUP BY account, amount HAVING count(*) > 1
    UNION ALL
    SELECT format('true pool: %s holds %s', account, coins) FROM totals
    WHERE account LIKE 'pool:%' AND coins <> coalesce((
        SELECT house_coins + fee * count(entry_id)
        FROM wallet.open_pools JOIN wallet.pools USING (pool_id)
            LEFT JOIN wallet.held_entries USING (pool_id)
        WHERE 'pool:' || pool_id = totals.account GROUP BY house_coins, fee
    ), 0)
    UNION ALL
    SELECT 'one match each: player ' || player_id FROM match.live
    GROUP BY player_id HAVING count(*) > 1
    UNION ALL
    SELECT format('one match each: player %s plays but is free to queue', player_id)
    FROM match.live l WHERE NOT EXISTS (
        SELECT FROM matchmaker.activities WHERE player_id = l.player_id AND match_id = l.match_id
    )
    UNION ALL
    SELECT 'counted once: the standing of player ' || player_id || ' is not the sum of its history'
    FROM match.standings s FULL JOIN ({SUMS_OF_HISTORY}) h USING (player_id)
    WHERE ROW(s.*) IS DISTINCT FROM ROW(h.*)
    UNION ALL
    SELECT format('nothing set aside: %s: %s', subject, error) FROM (
        TABLE wallet.set_aside UNION ALL TABLE match.set_aside UNION ALL TABLE matchmaker.set_aside
    ) aside"""

_UNFINISHED = """
    SELECT 'no pot left: ' || account FROM wallet.ledger WHERE account LIKE 'pot:%'
    GROUP BY account HAVING sum(amount) <> 0
    UNION ALL SELECT 'no pot left: in_pots of ' || account FROM wallet.accounts WHERE in_pots <> 0
    UNION ALL SELECT 'no match left: ' || match_id FROM match.live
    UNION ALL SELECT 'no ending left to record: ' || match_id FROM match.unrecorded
    UNION ALL SELECT 'no pairing left: ' || match_id FROM matchmaker.pairings
    UNION ALL SELECT 'nobody stuck: player ' || player_id FROM matchmaker.activities
    UNION ALL SELECT 'no event left: ' || subject FROM (
        TABLE wallet.outbox UNION ALL TABLE match.outbox UNION ALL TABLE matchmaker.outbox
    ) outboxes"""

_WRONG_BOARD_COUNTS = """
    SELECT 'ranked once: ' || concat_ws(' ', board, width, bucket, c.players, s.players)
    FROM match.board_counts c FULL JOIN (
        SELECT until_ms, board, width, score / width AS bucket, count(*) AS players
        FROM match.board_scores, unnest(%s::int[]) width GROUP BY 1, 2, 3, 4
    ) s USING (until_ms, board, width, bucket)
    WHERE c.players IS DISTINCT FROM s.players AND until_ms > %s"""

_PLACES = """
    SELECT 'lobby', id::text, lobby, there
    FROM (SELECT id, lobby FROM matchmaker.lobbies WHERE is_open) l FULL JOIN (
        SELECT lobby_id AS id, array_agg(player_id::text) AS there FROM matchmaker.activities
        WHERE lobby_id IS NOT NULL AND match_id IS NULL GROUP BY lobby_id
    ) a USING (id)
    UNION ALL
    SELECT 'pairing', match_id::text, pairing, there FROM matchmaker.pairings FULL JOIN (
        SELECT match_id, array_agg(player_id::text) AS there FROM matchmaker.activities
        WHERE match_id IS NOT NULL GROUP BY match_id
    ) a USING (match_id)"""

_LOBBIES_LEFT = """
    SELECT 'no lobby left: ' || id FROM matchmaker.lobbies WHERE is_open
    UNION ALL SELECT 'no invitation left: ' || lobby_id FROM matchmaker.invitations WHERE pending"""


class Replay(NamedTuple):
    """A finished match, as its log tells it when every rule is run again."""

    table: Table
    head: bytes
    events: list[bytes]

    @property
    def moves(self):
        turns = (*self.table.past_moves, self.table.moves)
        return [moved for moves in turns for moved in moves if moved]

    @property
    def stops(self):
        """Each outage, with the time at which it was logged."""
        log = codec.decode_all(self.events)
        return [(at_ms, event) for at_ms, event in log if isinstance(event, ClockStopped)]

    @property
    def lost_its_worker(self):
        return any(stop.cause is OutageCause.WORKER for _, stop in self.stops)


async def broken_now(sql):
    return [line for (line,) in await sql.fetch(_AT_EVERY_READ)]


async def unfinished(sql):
    """Empty once the players have stopped and the services have caught up."""
    left = [line for (line,) in await sql.fetch(_UNFINISHED)]
    return left + await wrong_board_counts(sql, now_ms())


async def wrong_board_counts(sql, at_ms):
    """Of the boards that are not over by then."""
    return [line for (line,) in await sql.fetch(_WRONG_BOARD_COUNTS, list(WIDTHS), at_ms)]


async def misplaced_players(sql):
    """The people of each open lobby and pairing have it as their activity, and nobody else has."""
    broken = []
    for kind, place_id, stored, there in await sql.fetch(_PLACES):
        if stored is None:
            people = []
        elif kind == "lobby":
            people = Lobby.FromString(stored).members
        else:
            people = Pairing.FromString(stored).players
        if (listed := sorted(p.id for p in people if p.id)) != sorted(there or ()):
            broken.append(f"one activity each: {kind} {place_id} lists {listed}, and has {there}")
    return broken


async def lobbies_left(sql):
    """Empty once the players have stopped and a lobby's life has passed."""
    return [line for (line,) in await sql.fetch(_LOBBIES_LEFT)]


async def replay_logs(sql):
    """Every match's Replay by id, and the logs that do not hold."""
    replays, broken = {}, []
    rows = await sql.fetch("SELECT match_id::text, seq, events FROM match.log ORDER BY 1, 2")
    for match_id, found in groupby(rows, key=lambda row: row[0]):
        bodies = {seq: body for _, seq, body in found}
        appends = [bodies[STAND_IN_SEQ]] if STAND_IN_SEQ in bodies else bodies.values()
        events = [event for body in appends for event in Append.FromString(body).events]
        try:
            replays[match_id] = Replay(verify_log(events), chain.head_of(events), events)
        except WrongEventError as error:
            broken.append(f"valid log: match {match_id}: {error}")
    return replays, broken


async def wrong_payments(sql, replays):
    """Holds each pot against its log's replay, and not against what was announced."""
    entries = defaultdict(list)
    for match_id, *entry in await sql.fetch(
        "SELECT match_id::text, transfer_id, kind, account, amount, 0 FROM wallet.ledger "
        "WHERE match_id IS NOT NULL"
    ):
        entries[match_id].append(payments.Entry(*entry))
    heads = dict(await sql.fetch("SELECT match_id::text, head FROM wallet.settlements"))
    broken = [f"right payee: pot {m} has no valid log" for m in entries if m not in replays]
    for match_id, (table, head, _) in replays.items():
        for mismatch in payments.mismatches(table.start, table.ending, entries[match_id]):
            broken.append(f"right payee: match {match_id}: {mismatch.detail}")
        if heads.get(match_id, head) != head:
            broken.append(f"right payee: match {match_id} was settled for another log")
    return broken


async def wrong_history(sql, replays):
    """Once all is quiet, history has each person of each replay once, and nothing else."""
    owed = Counter()
    for match_id, (table, _, _) in replays.items():
        for who, seat in zip(table.start.occupants, table.ending.seats, strict=True):
            counts_as = "void" if table.start.kind is Kind.PRACTICE else seat.outcome.value
            if not who.bot:
                owed[match_id, who.player_id, seat.xp, counts_as] += 1
    rows = "SELECT match_id::text, player_id::text, xp, counts_as FROM match.history"
    found = Counter(map(tuple, await sql.fetch(rows)))
    return [f"counted once: history lacks {row}" for row in owed - found] + [
        f"counted once: history has too many of {row}" for row in found - owed
    ]


async def broken_seals(sql):
    """Empty once sealing has caught up, if both logs are whole and unforked."""
    endings = [
        leaves.Ending(match_id, floor_ms(at), MatchEnded.FromString(told).head, *rest, tuple(won))
        for match_id, at, told, won, *rest in await sql.fetch(
            "SELECT match_id::text, ended_at, announcement, winners, game, fee, ending "
            "FROM match.endings"
        )
    ]
    entries = defaultdict(list)
    for number, at, kind, match_id, *entry in await sql.fetch(
        "SELECT transfer_id, at, kind, match_id::text, account, amount, balance FROM wallet.entries"
    ):
        entries[number, floor_ms(at), kind, match_id].append(leaves.Entry(*entry))
    orders = dict(await sql.fetch("SELECT transfer_id, order_id FROM wallet.orders"))
    heads = dict(await sql.fetch("SELECT transfer_id, head FROM wallet.pool_transfers"))
    transfers = [
        leaves.Transfer(*key, leaves.in_order(found), orders.get(key[0]), heads.get(key[0]))
        for key, found in entries.items()
    ]
    broken = await _broken_log(sql, "match", endings) + await _broken_log(sql, "wallet", transfers)
    return [f"sealed once: {line}" for line in broken]


async def _broken_log(sql, schema, records):
    # The heads first: sealing may go on meanwhile.
    heads = await sql.fetch(
        f"SELECT origin, size, root, note FROM {schema}.seal_heads ORDER BY number"
    )
    stored = f"SELECT position, leaf, nodes FROM {schema}.seal_leaves WHERE position < %s"
    tree, trees, sealed, totals, broken = Frontier(), set(), Counter(), Counter(), []
    origin, filed_ms = None, 0
    for position, data, nodes in sorted(await sql.fetch(stored, heads[-1][1] if heads else 0)):
        leaf, before = leaves.Leaf.parse(data), Checkpoint(origin, tree.size, tree.root)
        match leaf.content:
            case leaves.Beginning(origin, continues):
                holds = continues == (before if position else None)
            case leaves.Mark(stated):
                holds = dict(stated) == dict(totals) and leaf.filed_ms > filed_ms
            case record:
                holds = True
                sealed[record] += 1
                for name, amount in leaves.adds_to_totals(record):
                    totals[name] += amount
        hashes = b"".join(tree.append(data))
        if not holds or leaf.filed_ms < filed_ms or (position, nodes) != (before.size, hashes):
            broken.append(f"{schema}'s leaf {position} does not follow from those before it")
        filed_ms = leaf.filed_ms
        trees.add(Checkpoint(origin, tree.size, tree.root))
    for *fields, note in heads:
        head = Checkpoint(*fields)
        if head not in trees or (note and Note.parse(note).text != head.text):
            broken.append(f"{schema}'s checkpoint of size {head.size} is not of its leaves")
    owed = Counter(records)
    broken += [f"no leaf for {record}" for record in owed - sealed]
    return broken + [f"no row for {record}" for record in sealed - owed]


def broken_promises(record, replays):
    """Holds all that the players were told, a `cardclash_bench.Record`, against the logs."""
    logged = {
        (match_id, moved.seat, moved.turn, moved.move)
        for match_id, replay in replays.items()
        for moved in replay.moves
        if moved.made_by == "player"
    }
    damaged = {match_id for match_id, replay in replays.items() if is_stand_in(replay.table.start)}
    broken = [
        f"acknowledged pick is logged: {move}"
        for move in record.moves
        if move not in logged and move.match_id not in damaged
    ]
    for seen in record.endings:
        replay = replays.get(seen.match_id)
        if replay is None or replay.head != seen.log_head:
            broken.append(f"shown ending is logged: match {seen.match_id}, seat {seen.seat}")
            continue
        paid = record.settlements.get((seen.match_id, seen.player_id))
        if paid and paid.coins != replay.table.ending.seats[seen.seat].coins:
            broken.append(f"shown payout is owed: match {seen.match_id}, seat {seen.seat}")
    return broken


def overlapping_matches(replays):
    """By the logs' times, which can be compared when every worker runs on one host."""
    spans = defaultdict(list)
    for match_id, (table, _, events) in replays.items():
        began_ms = table.start.started_at_ms
        span = began_ms, began_ms + codec.parse(events[-1]).at_ms, match_id
        for who in table.start.occupants:
            if not who.bot:
                spans[who.player_id].append(span)
    return [
        f"one match each: player {player_id} was in {first[2]} and {second[2]} at once"
        for player_id, played in spans.items()
        for first, second in pairwise(sorted(played))
        if second[0] < first[1]
    ]


def needless_voids(replays):
    """With `resume`, a restart voids only a match whose log shows a gap of the grace period."""
    broken = []
    for match_id, (table, _, events) in replays.items():
        if table.ending.reason is EndReason.SERVER_RESTARTED:
            since_ms, at_ms = table.stopped_since_ms, codec.parse(events[-1]).at_ms
            if since_ms is None or at_ms - since_ms < table.start.clocks.grace_ms:
                broken.append(f"resumed: match {match_id} was voided within its grace period")
    return broken
