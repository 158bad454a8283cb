"""Backup and restore of the local stack. test_deployment.py does it with four databases."""

import asyncio
import json
import shutil

import pytest

from cardclash_bench import Crowd, Load
from cardclash_ops.archive import read_backup
from cardclash_stack.errors import StackError
from tests.ops.tools import answer
from tests.stack.commands import refusal, wait_until
from tests.support.stack import Stack

LOAD = Load(concurrency=4, think_s=(2, 3))
BALANCES = (
    "SELECT account, sum(amount) FROM wallet.ledger WHERE account NOT LIKE 'pot:%' GROUP BY 1"
)


@pytest.fixture(scope="module")
def stack():
    with Stack({"reveal_pause_s": 0, "sweep_s": 1}) as stack:
        yield stack


@pytest.fixture(scope="module")
def backup(stack, tmp_path_factory):
    """Taken in mid-play, with the balances from before those matches. Play goes on after it."""
    folder = tmp_path_factory.mktemp("backups") / "a folder"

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


def test_a_restore_needs_leave_to_discard_data_and_then_refunds_the_live_matches(stack, backup):
    folder, balances = backup
    stack.stop()
    assert "--replace discards" in refusal("restore", str(folder), data_dir=stack.data_dir)
    restored = answer("restore", str(folder), "--replace", data_dir=stack.data_dir)
    assert restored["matches_under_way"] == LOAD.concurrency
    # Even so: their players may since have seen how they ended, and the seed.
    stack.settings["after_crash"] = "resume"
    stack.start()
    wait_until(lambda: dict(stack.sql(BALANCES)) == balances)
    voided = stack.sql("SELECT 1 FROM match.results WHERE ending = 'server_restarted'")
    assert len(voided) == LOAD.concurrency
    assert answer("audit", "reconcile", "--deep", data_dir=stack.data_dir)["ok"]
