"""Backup and restore of the local stack. test_deployment.py does it with four databases."""

import asyncio
import json
import re
import shutil

import pytest

from cardclash import Portal
from cardclash_bench import Crowd, Load
from cardclash_ops import losses
from cardclash_ops.archive import read_backup
from cardclash_runtime.paging import MAX_KEY
from cardclash_stack.errors import StackError
from tests.audit.running import Commands
from tests.ops.tools import answer
from tests.portal.receiver import receiving
from tests.stack.commands import refusal, wait_until
from tests.support.seals import assert_sealed
from tests.support.stack import Stack

LOAD = Load(concurrency=4, think_s=(2, 3))
BALANCES = (
    "SELECT account, sum(amount) FROM wallet.ledger WHERE account NOT LIKE 'pot:%' GROUP BY 1"
)
FUND = "admin", "fund-house", "5", "--reason=a test", "--key=after the backup"


@pytest.fixture(scope="module")
def stack():
    with Stack({"reveal_pause_s": 0, "sweep_s": 1}) as stack:
        yield stack


@pytest.fixture(scope="module")
def receiver():
    with receiving() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def backup(stack, receiver, tmp_path_factory):
    """Taken in mid-play, with the balances from before those matches. Play goes on after it."""
    folder = tmp_path_factory.mktemp("backups") / "a folder"
    cardclash = Commands(data_dir=stack.data_dir)
    for name in ("leaked", "kept"):
        cardclash.run("admin", "keys", "create", name, "--scope", "coins")
        cardclash.run("admin", "webhooks", "add", name, f"{receiver.url}/{name}")

    async def play():
        async with Crowd([stack.grpc], LOAD) as crowd:
            crowd.start(LOAD.concurrency, think=False)
            await crowd.finished()
            balances = dict(stack.sql(BALANCES))
            crowd.start(LOAD.concurrency)
            seats = "SELECT 1 FROM match.live HAVING count(*) = 8"
            await asyncio.to_thread(wait_until, lambda: stack.admin_sql(seats))
            await asyncio.to_thread(answer, "backup", str(folder), data_dir=stack.data_dir)
            await crowd.stop()
            return balances

    return folder, asyncio.run(play())


def test_a_backup_is_for_its_owner_alone_and_is_never_overwritten(stack, backup):
    folder, _ = backup
    assert {path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())} == {0}
    assert "is not empty" in refusal("backup", str(folder), data_dir=stack.data_dir)
    assert read_backup(folder)


def incompatible_later_version(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["dumps"]["match"] |= {"revision": "9999", "compatible_with": "9999"}
    (folder / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda folder: (folder / "manifest.json").unlink(), "not a finished backup"),
        (lambda folder: (folder / "match.dump").unlink(), "match.dump: No such file"),
        (
            lambda folder: (folder / "manifest.json").write_bytes(b"\xff{"),
            "not a backup's manifest",
        ),
        (lambda folder: (folder / "wallet.dump").write_bytes(b"PGDMP"), "wallet.dump is damaged"),
        (incompatible_later_version, "from a later version"),
    ],
)
def test_a_spoilt_backup_is_refused(backup, tmp_path, spoil, said):
    copy = shutil.copytree(backup[0], tmp_path / "copy")
    spoil(copy)
    with pytest.raises(StackError, match=said):
        read_backup(copy)


def test_a_restore_refuses_to_run_under_the_services(stack, backup):
    urls = {"database_url": stack.admin_database_url, "nats_url": stack.nats_url("restorer")}
    assert "stop all four services" in refusal("restore", str(backup[0]), "--replace", **urls)


def feed(cardclash, log, after=""):
    lines = cardclash.text("audit", "feed", "--log", log, f"--after={after}").splitlines()
    return [json.loads(line) for line in lines]


def copy_of(log, receiver):
    """What a portal has of that log, if it does as the page on webhooks says."""
    copy = {}
    for request in [one for one in receiver.accepted if one.path.endswith("kept")]:
        [event] = request.events
        if event["cursor"].startswith(log):
            if event["type"] == "log.restored":
                copy = {index: kept for index, kept in copy.items() if index < event["index"]}
            copy.setdefault(event["index"], event)
    return without_cursors(copy.values())


def without_cursors(events):
    """A cursor names the origin under which its event was read."""
    return [event | {"cursor": ""} for event in events]


async def buy(stack, token):
    async with Portal(stack.grpc, token) as portal:
        session = await portal.create_session(user_id="user-42")
        await portal.credit(session.profile.player.id, 5, order_id="order-1")
    return session.profile.player.id


def test_a_restore_needs_leave_to_discard_data_and_then_refunds_the_live_matches(
    stack, backup, receiver, tmp_path
):
    folder, balances = backup
    cardclash = Commands(data_dir=stack.data_dir)
    stack.assert_books_balance()
    lost_id = cardclash.json(*FUND)["transfer_id"]
    cardclash.run("admin", "keys", "revoke", "leaked")
    cardclash.run("admin", "webhooks", "remove", "leaked")
    key = cardclash.json("admin", "keys", "create", "late", "--scope=coins", "--scope=sessions")
    buyer = asyncio.run(buy(stack, key["token"]))
    asyncio.run(assert_sealed(stack))
    read = {log: feed(cardclash, log) for log in ("matches", "ledger")}
    wait_until(lambda: all(copy_of(log, receiver) == without_cursors(read[log]) for log in read))
    [(size,)] = stack.admin_sql("SELECT count(*) FROM wallet.seal_leaves")
    wait_until(lambda: cardclash.json("audit", "witness", tmp_path)["logs"][1]["size"] >= size)
    stack.stop()
    assert "--replace discards" in refusal("restore", str(folder), data_dir=stack.data_dir)
    restored = answer("restore", str(folder), "--replace", data_dir=stack.data_dir)
    assert restored["matches_under_way"] == LOAD.concurrency
    # Each match's payout, the house's coins, and the buyer's grant and order.
    lost = {"matches": LOAD.concurrency, "transfers": LOAD.concurrency + 3, "staff_changes": 4}
    assert restored["lost"] == lost
    # Even so: their players may since have seen how they ended, and the seed.
    stack.settings["after_crash"] = "resume"
    stack.start()
    wait_until(lambda: dict(stack.sql(BALANCES)) == balances)
    voided = stack.sql("SELECT 1 FROM match.results WHERE ending = 'server_restarted'")
    assert len(voided) == LOAD.concurrency
    unbegun = "SELECT FROM match.seal_state m, wallet.seal_state w WHERE m.restored OR w.restored"
    wait_until(lambda: not stack.admin_sql(unbegun))
    books = cardclash.json("audit", "reconcile", "--deep")
    assert (books["ok"], [one["lost"] for one in books["restores"]]) == (True, [lost])
    assert sum("was restored from a backup" in line for line in books["warnings"]) == 2

    [(first_id,)] = stack.sql(
        "SELECT min(transfer_id) FROM wallet.ledger JOIN match.results USING (match_id)"
        " WHERE kind = 'refund' AND ending = 'server_restarted'"
    )
    assert first_id > lost_id
    calls = cardclash.json("audit", "calls", "--changes")["calls"]
    assert [(call["method"], call["outcome"]) for call in calls] == [
        ("Restore", "OK"),
        ("Credit", "OK"),
        ("CreateKey", "OK"),
        ("RemoveWebhook", "OK"),
        ("RevokeKey", "OK"),
        ("AdjustBalance", "OK"),
        *[("AddWebhook", "OK"), ("CreateKey", "OK")] * 2,
    ]
    opened = "SELECT player_id::text FROM gateway.admin_outcomes WHERE player_id NOTNULL"
    assert stack.admin_sql(opened) == [(buyer,)]
    assert stack.admin_sql("SELECT name FROM gateway.webhooks") == [("kept",)]
    keys = cardclash.json("admin", "keys", "list")["keys"]
    assert {key["name"]: key["state"] for key in keys} == {"leaked": "revoked", "kept": "live"}
    matches, ledger = cardclash.json("audit", "witness", tmp_path, code=4)["logs"]
    assert (matches["status"], ledger["status"]) == ("restored", "restored")
    assert ledger["lost"] >= lost["transfers"]
    assert cardclash.json("audit", "witness", tmp_path)["ok"]

    asyncio.run(assert_sealed(stack))
    now = {log: without_cursors(feed(cardclash, log)) for log in read}
    for log, had in read.items():
        told = cardclash.run("audit", "feed", "--log", log, "--after", had[-1]["cursor"], code=4)
        index, cursor = re.search(r"from index (\d+) .* go on after (\S+)", told.stderr).groups()
        kept = [event for event in had if event["index"] < int(index)]
        assert without_cursors(kept + feed(cardclash, log, cursor)) == now[log]
    wait_until(lambda: {log: copy_of(log, receiver) for log in now} == now)


def test_no_id_is_used_twice_on_an_empty_server_nor_from_one_backup(
    stack, backup, servers, monkeypatch
):
    urls = {"database_url": servers.admin_database_url, "nats_url": servers.nats_url("restorer")}
    restore = "restore", backup[0], "--replace"
    next_ids = "SELECT nextval('wallet.transfer_ids'), nextval('gateway.admin_calls_id_seq')"
    used = [*stack.admin_sql(next_ids)]

    assert set(Commands(**urls).json(*restore)["lost"].values()) == {None}
    used += servers.admin_sql(next_ids)
    with monkeypatch.context() as midway:
        midway.setattr(losses, "record", failing)
        assert "a power cut" in Commands(**urls).refusal(*restore)
    assert "Lost: matches 0, transfers 0, staff changes 0." in Commands(**urls).text(*restore)
    used += servers.admin_sql(next_ids)

    for ids in zip(*used, strict=True):
        assert ids[0] < ids[1] < ids[2] < MAX_KEY
    methods = servers.admin_sql("SELECT method FROM gateway.admin_calls ORDER BY id")
    assert methods == [("CreateKey",), ("AddWebhook",)] * 2 + [("Restore",)] * 2
    assert servers.admin_sql("SELECT FROM pg_namespace WHERE nspname = 'restoring'") == []


def failing(*arguments):
    raise StackError("a power cut")
