"""The Admin API beside real play: roles, secrets, coins, suspension and erasure."""

import asyncio
import json
from itertools import count

import psycopg
import pytest

from cardclash import CardClashError, Client, Mode, Retry
from cardclash_audit import records
from cardclash_audit.connection import Access, Admin, connect
from cardclash_audit.reconcile import reconcile, reconcile_stack
from cardclash_cards.textfile import InputError
from cardclash_proto.bus.v1.events_pb2 import MatchEnded, Pairing
from cardclash_proto.v1 import admin_pb2 as api
from cardclash_runtime.bus import subjects
from cardclash_runtime.ids import new_id
from tests.audit.running import Commands
from tests.support.stack import Stack

PASSWORD = "correct horse battery"
WHY = ("--reason", "ticket 7")

_numbers = count()


@pytest.fixture(scope="module")
def stack():
    settings = {"reveal_pause_s": 0, "turn_s": 120, "ready_s": 120, "grace_s": 120}
    with Stack(settings, replicas={"gateway": 2}) as stack:
        yield stack


@pytest.fixture(scope="module")
def cardclash(stack):
    return Commands(data_dir=stack.data_dir)


async def register(client, name=""):
    username = f"user{next(_numbers)}x"
    await client.account.register(username, PASSWORD, name)
    await client.wallet.balance()
    return username


def new_account(stack, name=""):
    async def make():
        async with Client(stack.grpc) as client:
            return await register(client, name)

    return asyncio.run(make())


async def start_match(host, guest, mode=Mode.REVEALED):
    deck = {} if mode is Mode.REVEALED else {"deck_id": (await anext(host.decks.list())).id}
    lobby = await host.lobbies.create(mode, fee=100, **deck)
    joined = await guest.lobbies.join(lobby.code, fee=100, **deck)
    return await asyncio.gather(lobby.match(), joined.match())


async def play_out(*seats):
    async def play(match):
        async for turn in match.turns():
            await (turn.lock_in(min(turn.hand)) if turn.hand else turn.flip())
        await match.settlement()

    await asyncio.gather(*map(play, seats))


async def reason_of(call):
    try:
        await call
    except CardClashError as error:
        return error.reason
    return "OK"


def operator(stack):
    return connect(Access.local(stack.data_dir))


async def test_the_admin_key_opens_the_admin_api_and_nothing_else(stack):
    async with operator(stack) as admin:
        assert await reason_of(admin.client.wallet.balance()) == "TOKEN_INVALID"
    for token, reason in (("x" * 64, "TOKEN_INVALID"), ("", "TOKEN_MISSING")):
        async with connect(Access(stack.grpc, token=token)) as admin:
            assert (
                await reason_of(admin.call(lambda s: s.GetPauses, api.GetPausesRequest())) == reason
            )


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("GetMatchRecords", {"match_ids": ["1; DROP"]}),
        ("GetMatchRecords", {"match_ids": [new_id()] * 101}),
        ("FindMatches", {"period": {"from_ms": 5, "to_ms": 1}}),
        ("FindMatches", {"game": 99}),
        ("FindPlayers", {"page_token": "x"}),
        ("ExportMatches", {"period": {"from_ms": 2**62}}),
        ("ExportMatches", {"page_token": "x_y"}),
        ("ExportMatches", {"page_token": f"0001-01-01T00:00+23:00_{new_id()}"}),
        ("ScanLedger", {"page_token": "9" * 30}),
        ("RebuildHistory", {"page_token": "x"}),
        ("AdjustBalance", {"account": "house", "amount": 5, "reason": "no key"}),
        ("SetPaused", {}),
    ],
)
async def test_a_malformed_request_is_refused(stack, name, fields):
    request = getattr(api, f"{name}Request")(**fields)
    async with operator(stack) as admin:
        assert await reason_of(admin.call(lambda s: getattr(s, name), request)) == "INVALID_REQUEST"


def test_staff_log_in_from_elsewhere_and_every_call_is_recorded(stack, cardclash):
    username = new_account(stack)
    auditor = cardclash.json("admin", "role", username.upper(), "auditor")
    remote = Commands(server=stack.grpc, username=username, password=PASSWORD)
    assert remote.json("audit", "reconcile")["ok"]
    assert "operator role" in remote.refusal("admin", "credit", username, 5, *WHY, "--key", "k")
    _, refused, searched = cardclash.json("audit", "calls", "--limit", 3)["calls"]
    assert (refused["caller"], refused["role"]) == (auditor["player_id"], "auditor")
    assert (refused["method"], refused["outcome"]) == ("AdjustBalance", "FORBIDDEN")
    assert json.loads(refused["request"])["reason"] == "ticket 7"
    assert (searched["outcome"], username in searched["request"]) == ("OK", False)
    assert auditor in cardclash.json("admin", "players")["players"]
    assert "WRONG_CREDENTIALS" in remote.but(password="wrong").refusal("audit", "find")
    assert "CARDCLASH_TOKEN" in cardclash.refusal("audit", "find", "--server", stack.grpc)
    with (
        psycopg.connect(stack.database_url("gateway")) as sql,
        pytest.raises(psycopg.errors.InsufficientPrivilege),
    ):
        sql.execute("DELETE FROM gateway.admin_calls")


def test_an_adjustment_moves_coins_once_for_its_key(stack, cardclash):
    username = new_account(stack, "Dana")
    credit = "admin", "credit", username, 250, *WHY, "--key", "t7"
    first = cardclash.json(*credit)
    assert (first["balance"], cardclash.json(*credit)) == (10_250, first)
    assert "REQUEST_ID_REUSED" in cardclash.refusal("admin", "debit", *credit[2:])
    debit = "admin", "debit", username, *WHY, "--key", "t8"
    assert "only 10250" in cardclash.refusal(*debit, 20_000)
    assert cardclash.json(*debit, 50)["balance"] == 10_200
    assert cardclash.json("admin", "fund-house", 7, *WHY, "--key", "t9")["account"] == "house"
    assert "is a name" in cardclash.refusal("admin", "credit", "dana", *credit[3:])
    player = cardclash.json("admin", "player", "dana")
    assert [entry["amount"] for entry in player["recent_entries"]] == [-50, 250, 10_000]
    books = reconcile_stack(stack.data_dir)
    assert (books.problems, books.ledger["mint"]["adjustment"]) == ([], -207)


def test_staff_type_amounts_as_printed_and_names_as_their_keyboards_do(stack, cardclash):
    username = new_account(stack, "Caf\u00e9")
    [found] = cardclash.json("admin", "players", "Cafe\u0301")["players"]
    assert found["username"] == username
    credit = "admin", "credit", *WHY, "--key", "t10"
    twin = username.replace("e", "\u0435")
    assert "only looks like a username" in cardclash.refusal(*credit, twin, 5)
    assert cardclash.json(*credit, username, "10,000")["balance"] == 20_000


async def test_nobody_reads_a_live_match_and_its_pot_reconciles(stack):
    async with Client(stack.grpc) as ana, Client(stack.grpc) as ben, operator(stack) as admin:
        await asyncio.gather(ana.account.sign_in_as_guest(), ben.account.sign_in_as_guest())
        seats = await start_match(ana, ben)
        match_id, own = seats[0].id, {"player_id": ana.player.id}
        [record] = [found async for found in records.by_id(admin, [match_id])]
        assert (record.live, list(record.events), record.HasField("result")) == (True, [], False)
        with pytest.raises(InputError, match="is live"):
            await records.finished(admin, match_id)
        assert await reason_of(records.finished(Admin(ana), match_id)) == "MATCH_LIVE"
        assert match_id not in [
            found.match_id async for found in records.ended_in(admin, api.Period())
        ]
        assert (
            await admin.call(lambda s: s.GetPlayer, api.GetPlayerRequest(**own))
        ).match_id == match_id
        erase = api.ErasePlayerRequest(reason="asked", **own)
        assert await reason_of(admin.call(lambda s: s.ErasePlayer, erase)) == "ALREADY_ACTIVE"
        books = await reconcile(admin, patience_s=0)
        assert (books.problems, books.open_pots) == ([], [(match_id, 0, 200, "live")])
        assert not (await admin.call(lambda s: s.ListStuck, api.ListStuckRequest())).stuck
        await play_out(*seats)


async def test_reconcile_is_right_while_matches_start_and_end(stack):
    async def keep_playing():
        async with Client(stack.grpc) as ana, Client(stack.grpc) as ben:
            await asyncio.gather(ana.account.sign_in_as_guest(), ben.account.sign_in_as_guest())
            for mode in (Mode.REVEALED, Mode.ONE_VS_ONE):
                await play_out(*await start_match(ana, ben, mode))

    async with operator(stack) as admin:
        playing, states = asyncio.gather(*(keep_playing() for _ in range(4))), set()
        while not playing.done():
            books = await reconcile(admin)
            assert books.problems == []
            states |= {pot.state for pot in books.open_pots}
        await playing
        assert states
        assert (await reconcile(admin, deep=True)).problems == []


async def test_a_scan_waits_for_a_transfer_that_has_its_time_but_is_not_committed(stack):
    async with operator(stack) as admin:
        with psycopg.connect(stack.database_url("wallet")) as writer:
            writer.execute("SELECT FROM wallet.accounts WHERE account = 'house' FOR UPDATE")
            scan = asyncio.create_task(admin.call(lambda s: s.ScanLedger, api.ScanLedgerRequest()))
            looked = "SELECT FROM pg_stat_activity WHERE query LIKE '%virtual' || 'transaction%'"
            while not scan.done() and not await asyncio.to_thread(stack.admin_sql, looked):
                await asyncio.sleep(0.01)
            assert not (await asyncio.wait([scan], timeout=0.3))[0]
        assert (await scan).sums


def test_a_player_exports_its_own_matches_and_erasure_leaves_them_verifiable(
    stack, cardclash, tmp_path
):
    async def live_a_little():
        async with Client(stack.grpc) as ana, Client(stack.grpc) as ben:
            username = await register(ana, "Zoë Secret")
            await ben.account.sign_in_as_guest()
            await ana.friends.add(ben.player.id)
            await ben.friends.add(ana.player.id)
            starter = await anext(ana.decks.list())
            await ana.decks.save("Zoë Secret's", {c.card_id: c.copies for c in starter.cards})
            await ana.decks.choose(starter.id)
            seats = await start_match(ana, ben)
            await play_out(*seats)
            await ana.lobbies.create(Mode.BLIND, fee=0)
            return username, seats[0].id, seats[0].state.proof.log_head.hex()

    def traces(*texts):
        tables = stack.admin_sql(
            "SELECT schemaname || '.' || tablename FROM pg_tables WHERE tablename <> 'outbox' "
            "AND schemaname IN ('gateway', 'matchmaker', 'match', 'wallet')"
        )
        pattern = "|".join(form for text in texts for form in (text, text.encode().hex()))
        return {
            t
            for (t,) in tables
            if stack.admin_sql(f"SELECT 1 FROM {t} r WHERE r::text ~ %s", pattern)
        }

    username, match_id, head = asyncio.run(live_a_little())
    own, file = cardclash.but(username=username, password=PASSWORD), tmp_path / "own.jsonl"
    for which in (match_id, "--mine"):
        own.run("audit", "export", which, "-o", file)
        cardclash.run("audit", "verify", file, "--head", head)
    assert "FORBIDDEN" in own.refusal("audit", "export", "--all")
    assert "NO_SUCH_MATCH" in own.refusal("audit", "export", new_id())
    assert "Zoë Secret (seat" in cardclash.text("audit", "replay", match_id)

    assert traces("Secret", username) >= {
        "gateway.accounts",
        "matchmaker.decks",
        "matchmaker.lobbies",
    }
    assert "--yes" in cardclash.refusal("admin", "erase", username, *WHY)
    player_id = cardclash.json("admin", "erase", username, *WHY, "--yes")["player_id"]
    assert traces("Secret", username) == set()
    assert not {"matchmaker.relations", "matchmaker.deck_choices"} & traces(player_id)
    assert "WRONG_CREDENTIALS" in own.refusal("audit", "export", match_id)
    assert "cannot be undone" in cardclash.refusal("admin", "unsuspend", player_id, *WHY)
    assert "Erased player (seat" in cardclash.text("audit", "replay", match_id)
    assert cardclash.json("audit", "reconcile", "--deep")["ok"]


async def test_suspension_ends_streams_on_every_gateway_until_it_is_lifted(stack):
    async with Client(stack.process("gateway", 2).grpc) as player, operator(stack) as admin:
        username = await register(player)

        async def set_suspended(suspended):
            request = api.SetSuspendedRequest(
                player_id=player.player.id, suspended=suspended, reason="abuse"
            )
            await admin.call(lambda s: s.SetSuspended, request)

        async with player.updates() as updates:
            await set_suspended(True)
            with pytest.raises(CardClashError, match="SUSPENDED"):
                async for _ in updates:
                    pass
        assert await reason_of(player.account.log_in(username, PASSWORD)) == "SUSPENDED"
        await set_suspended(False)
        assert await reason_of(player.account.log_in(username, PASSWORD)) == "OK"


def test_a_pause_refuses_new_matches_of_its_game_or_fee(stack, cardclash):
    async def joining(fee):
        async with Client(stack.grpc, retry=Retry(longest_wait_s=0)) as player:
            await player.account.sign_in_as_guest()
            await player.wallet.balance()
            return await reason_of(player.lobbies.create(Mode.BLIND, fee=fee))

    cardclash.run("admin", "pause", "--game", "clash-cardz")
    cardclash.run("admin", "pause", "--fee", 500)
    assert sorted(cardclash.text("admin", "pauses").splitlines()) == [
        "Paused: clash-cardz, every fee",
        "Paused: every game, fee 500",
    ]
    assert [asyncio.run(joining(fee)) for fee in (500, 100)] == ["MATCHMAKING_PAUSED", "OK"]
    assert cardclash.json("admin", "resume") == {"pauses": []}
    assert asyncio.run(joining(500)) == "OK"


def test_stuck_work_is_listed_and_what_can_be_handled_is_driven_again(stack, cardclash):
    assert cardclash.text("admin", "stuck") == "Nothing is stuck.\n"
    for body in (b"\xff", MatchEnded().SerializeToString()):
        stack.admin_sql(
            "INSERT INTO wallet.set_aside VALUES (%s, %s, %s, 'it failed')",
            subjects.MATCH_ENDED,
            body,
            body,
        )
    match_id = new_id()
    stack.admin_sql(
        "INSERT INTO matchmaker.pairings VALUES (%s, now() - interval '1 hour', %s)",
        match_id,
        Pairing(match_id=match_id).SerializeToString(),
    )
    found = cardclash.json("admin", "stuck", "--redrive", code=1)
    listed = [(row["service"], row["kind"], row["match_id"]) for row in found["stuck"]]
    assert found["redriven"] == 1
    assert listed.count(("wallet", "set_aside", None)) == 1
    assert ("matchmaker", "not_started", match_id) in listed
