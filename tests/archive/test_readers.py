"""`cardclash admin archive`, and every reader of a log, with the archive in a real MinIO."""

import asyncio
import json
import shutil
import signal

import pytest

from cardclash import Client, Seals
from cardclash_proto.bus.v1.events_pb2 import Pairing
from cardclash_runtime.bus import subjects
from tests.archive.minio import BUCKET, minio
from tests.audit.running import Commands
from tests.faults.conftest import PATIENT
from tests.faults.harness import FEE, until
from tests.support.bulk import Loader, usual_pool
from tests.support.operator import metric
from tests.support.players import Crowd, refused
from tests.support.seals import assert_sealed
from tests.support.services import bus_of
from tests.support.stack import Stack

OLD = 70
ARCHIVE_ALL = "admin", "archive", "--older-than", "0s"


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with (
        minio(tmp_path_factory.mktemp("minio")) as (server, variables),
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in variables.items():
            patch.setenv(name, value)
        yield server


@pytest.fixture(scope="module")
def stack(s3):
    with Stack(PATIENT | {"archive_url": f"s3://{BUCKET}/a/prefix"}) as stack:
        with Loader(stack.admin_database_url) as loader:
            loader.store_many(OLD, usual_pool(6, cardz_share=0.3), players=4)
        yield stack


@pytest.fixture(scope="module")
def cardclash(stack):
    commands = Commands(data_dir=stack.data_dir)
    return lambda how, *words, **more: asyncio.to_thread(getattr(commands, how), *words, **more)


@pytest.fixture(scope="module")
def ana(stack):
    """Her session, and her one match."""

    async def play():
        async with Crowd(stack) as crowd:
            players = await crowd.quick_match(FEE)
            await asyncio.gather(*(player.play_out() for player in players))
            await players[0].feed.settlement()
        await assert_sealed(stack)
        return players[0].session, players[0].match_id

    return asyncio.run(play())


@pytest.fixture
async def crowd(stack):
    async with Crowd(stack) as crowd:
        yield crowd


async def all_that_is_read(crowd, cardclash, ana):
    player, match_id = crowd.device(ana[0]), ana[1]
    async with Client(crowd.stack.grpc, seals=Seals(wait_s=60)) as client:
        await client.account.resume(player.session.refresh_token)
        assert (await client.receipts.check(match_id)).state == "sealed"
        own = "".join([piece async for piece in client.account.export()]).splitlines()
    exported = (await cardclash("text", "audit", "export", "--all", "--no-proofs")).splitlines()
    assert (await cardclash("json", "audit", "reconcile", "--deep"))["matches"] == OLD + 1
    crowd.stack.admin_sql("DELETE FROM match.history")
    await cardclash("run", "admin", "rebuild")
    return (
        await player.GetMatch(match_id=match_id),
        await player.GetMatchLog(match_id=match_id),
        await player.ListMatches(),
        [line for line in own if json.loads(line)["record"] == "match"],
        exported[1:-1],
        await cardclash("text", "audit", "replay", match_id),
    )


async def test_no_reader_sees_a_difference_and_a_live_match_goes_on(crowd, stack, cardclash, ana):
    before = await all_that_is_read(crowd, cardclash, ana)
    assert all(before)

    assert (await cardclash("json", "admin", "archive"))["folded"] == OLD + 1
    assert stack.admin_sql("SELECT count(*) FROM match.log") == [(OLD + 1,)]
    assert await all_that_is_read(crowd, cardclash, ana) == before

    assert (await cardclash("json", "admin", "archive", "--older-than", "2 Days"))["archived"] == 0
    report = await cardclash("json", *ARCHIVE_ALL)
    assert (report["archived"], report["segments"], report["folded"]) == (OLD + 1, 1, 0)
    assert stack.admin_sql("SELECT FROM match.log WHERE length(events) > 50") == []
    assert await all_that_is_read(crowd, cardclash, ana) == before
    assert metric(stack, "cardclash_archive_reads_total", "match", outcome="ok") > 0

    players = await crowd.quick_match(FEE)
    assert "Archived: 0." in await cardclash("text", *ARCHIVE_ALL)
    await asyncio.gather(*(player.play_out() for player in players))
    await assert_sealed(stack)


async def test_a_late_copy_of_its_pairing_does_not_start_an_archived_match_again(crowd, stack, ana):
    shown = (await crowd.device(ana[0]).GetMatch(match_id=ana[1])).match
    late = Pairing(match_id=shown.id, format=shown.format, kind=shown.kind, players=shown.players)
    late.setup.card_clash.SetInParent()
    consumer = subjects.STREAM, subjects.consumer("match", subjects.POT_OPENED)
    async with bus_of(stack, "wallet") as wallet, bus_of(stack, "match") as match:
        await wallet.client.jetstream().publish(subjects.POT_OPENED, late.SerializeToString(), 60)
        while (
            info := await match.client.jsm().consumer_info(*consumer)
        ).num_pending + info.num_ack_pending:
            await asyncio.sleep(0.05)
    assert stack.admin_sql("SELECT count(*) FROM match.log WHERE match_id = %s", ana[1]) == [(1,)]
    assert stack.admin_sql("TABLE match.set_aside") == []


async def test_a_store_that_hangs_or_refuses_gives_its_cause_and_loses_nothing(
    crowd, stack, cardclash, ana, s3, monkeypatch
):
    player = crowd.device(ana[0])
    s3.send_signal(signal.SIGSTOP)
    try:
        with refused("UNAVAILABLE"):
            await player.GetMatch(match_id=ana[1])
        assert (await player.ListMatches()).matches
    finally:
        s3.send_signal(signal.SIGCONT)
    await until(lambda: metric(stack, "cardclash_archive_reads_total", "match", outcome="away"))
    assert (await player.GetMatch(match_id=ana[1])).match.id == ana[1]

    rows = stack.admin_sql("SELECT count(*) FROM match.log")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "another password")
    refusal = await cardclash("refusal", *ARCHIVE_ALL)
    assert "cannot use the archive" in refusal and "SignatureDoesNotMatch" in refusal
    assert stack.admin_sql("SELECT count(*) FROM match.log") == rows


def test_a_wrong_call_or_another_archive_is_refused(stack, tmp_path):
    local = Commands(data_dir=stack.data_dir)
    for typed in ("30", "1 month", "6M", "-1d", "1.5d", ""):
        assert "not a duration" in local.refusal("admin", "archive", f"--older-than={typed}")
    remote = Commands(archiver_url=stack.status().credentials.archiver_url)
    for url, cause in (
        (tmp_path, "may not be the archive that holds the others"),
        (f"s3://{BUCKET}/another", "may not be the archive that holds the others"),
        ("s3://no-such-bucket", "NoSuchBucket"),
        (tmp_path / "unmounted", "No such file"),
        ("relative", "absolute path"),
    ):
        assert cause in remote.but(archive_url=url).refusal(*ARCHIVE_ALL)
    assert "CARDCLASH_ARCHIVE_URL is not set" in remote.refusal(*ARCHIVE_ALL)
    assert "CARDCLASH_ARCHIVER_URL" in Commands(data_dir=tmp_path).refusal(*ARCHIVE_ALL)


async def test_a_backup_brings_the_archive_to_a_new_machines_folder_and_mends_it(
    stack, cardclash, ana, tmp_path
):
    """Last, since it leaves the stack with a folder for its archive."""
    backup, lean = tmp_path / "backup", tmp_path / "lean"
    assert (await cardclash("json", "backup", backup))["segments"] == 1
    assert not (await cardclash("json", "backup", lean, "--without-archive"))["has_segments"]
    assert not (lean / "archive").exists()
    await asyncio.to_thread(stack.stop)
    del stack.settings["archive_url"]

    shutil.move(backup / "archive", tmp_path / "aside")
    assert "has only 0 of 1 segments" in await cardclash("refusal", "restore", backup, "--replace")
    shutil.move(tmp_path / "aside", backup / "archive")
    await cardclash("run", "restore", backup, "--replace")
    await asyncio.to_thread(stack.start)
    assert (await cardclash("json", "audit", "reconcile", "--deep"))["ok"]

    [file] = (stack.data_dir / "archive").glob("*/*.gz")
    whole = file.read_bytes()
    async with Crowd(stack) as crowd:
        for damage, cause in (
            (lambda: file.write_bytes(whole[:-9] + bytes(9)), "has changed"),
            (lambda: file.write_bytes(whole[:100]), "has changed"),
            (file.unlink, "is missing"),
        ):
            damage()
            with refused("ARCHIVE_DAMAGED") as caught:
                await crowd.device(ana[0]).GetMatchLog(match_id=ana[1])
            assert file.name in caught.value.message
            assert f"{file.name} {cause}" in await cardclash(
                "text", "admin", "archive", "--check", code=1
            )
        assert file.name in (await cardclash("run", "audit", "reconcile", "--deep", code=1)).stderr
        assert "--without-archive" in await cardclash("refusal", "backup", tmp_path / "third")
        assert list((tmp_path / "third").iterdir()) == []
        shutil.copytree(backup / "archive", stack.data_dir / "archive", dirs_exist_ok=True)
        assert (await crowd.device(ana[0]).GetMatchLog(match_id=ana[1])).events
    assert await cardclash("json", "admin", "archive", "--check") == {"segments": 1, "problems": {}}
