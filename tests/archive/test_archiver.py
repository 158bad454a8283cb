"""The archiver on a real database, with its own role, cut off at every step."""

import asyncio
from contextlib import suppress
from itertools import count

import psycopg
import pytest

from cardclash_match.archiving import archiver
from cardclash_match.archiving.archiver import Archiver
from cardclash_match.logs.archive import Archive
from cardclash_match.logs.objects import Folder, StoreError
from cardclash_match.logs.store import read_logs
from cardclash_match.sealing.store import ENDINGS
from cardclash_runtime.database.connections import Connection, Database
from cardclash_runtime.database.driver import Driver
from cardclash_runtime.ids import new_id, now_ms
from cardclash_runtime.sealing.sealer import Sealer
from tests.support.bulk import Loader, usual_pool

MATCHES = 7
RESET = """
    DELETE FROM match.log; INSERT INTO match.log TABLE as_played; DELETE FROM match.segments;
    UPDATE match.archive_state SET folded_to = 0, archived_to = 0"""


@pytest.fixture(scope="module")
def played(servers):
    """Each match's events."""
    with Loader(servers.admin_database_url) as loader:
        loader.store_many(MATCHES, usual_pool(4, cardz_share=0.5), players=4)
    servers.admin_sql("CREATE TABLE as_played AS TABLE match.log")

    async def seal():
        db = Database(servers.database_url("match"), "match", 1)
        while await Sealer(db, ENDINGS, ()).seal():
            pass
        await db.close()
        return await read_all(servers, None)

    return asyncio.run(seal())


@pytest.fixture
async def db(servers, played, monkeypatch):
    monkeypatch.setattr(archiver, "FOLD_BATCH", 5)
    monkeypatch.setattr(archiver, "ARCHIVE_BATCH", 5)
    servers.admin_sql(RESET)
    db = Database(servers.status().credentials.archiver_url, "archiver", 3)
    yield db
    await db.close()


async def read_all(servers, folder):
    db = Database(servers.database_url("match"), "match", 1)
    ids = [id for (id,) in servers.admin_sql("SELECT match_id::text FROM match.endings")]
    try:
        return await read_logs(db, Archive(folder), ids)
    finally:
        await db.close()


def rows(servers):
    return servers.admin_sql("SELECT * FROM match.log ORDER BY match_id, seq")


async def fold_then_archive(db, folder):
    run = Archiver(db)
    await run.fold(now_ms() + 1000)
    await run.archive(folder, now_ms() + 1000)
    return run.report


class Killed(BaseException):
    pass


async def test_a_run_that_dies_before_or_after_any_step_loses_nothing(
    servers, played, db, tmp_path, monkeypatch
):
    steps_left = -1

    def mortal(step):
        def tick():
            nonlocal steps_left
            if (steps_left := steps_left - 1) == 0:
                raise Killed

        async def run(*given, **named):
            tick()
            result = await step(*given, **named)
            tick()
            return result

        return run

    for kind, name in ((Connection, "fetch"), (Driver, "commit"), (Folder, "put"), (Folder, "get")):
        monkeypatch.setattr(kind, name, mortal(getattr(kind, name)))
    for step in count(1):
        servers.admin_sql(RESET)
        folder, steps_left = Folder(path := tmp_path / str(step)), step
        with suppress(Killed):
            await fold_then_archive(db, folder)
            break
        assert await read_all(servers, folder) == played
        await fold_then_archive(db, folder)
        assert await read_all(servers, folder) == played
        assert all(len(row.events) < 50 for row in rows(servers))
        assert len(list(path.glob("*/*"))) == len(servers.admin_sql("TABLE match.segments"))
    assert step > 50


async def test_runs_at_once_archive_each_log_once(servers, played, db, tmp_path):
    reports = await asyncio.gather(*(fold_then_archive(db, Folder(tmp_path)) for _ in range(3)))
    assert sum(report.archived for report in reports) == MATCHES
    assert [report.damaged for report in reports] == [0] * 3
    assert await read_all(servers, Folder(tmp_path)) == played


async def test_only_what_is_old_enough_is_archived(servers, played, db, tmp_path):
    filed = "SELECT filed_ms FROM match.seal_leaves WHERE key NOTNULL ORDER BY position"
    times = [at_ms for (at_ms,) in servers.admin_sql(filed)]
    run = Archiver(db)
    await run.archive(Folder(tmp_path), times[3])
    await run.fold(now_ms() + 1000)
    assert (run.report.archived, run.report.folded) == (3, MATCHES - 3)
    assert len(rows(servers)) == MATCHES
    assert await read_all(servers, Folder(tmp_path)) == played


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE match.log SET events = 'junk' WHERE match_id = %s AND seq = 1",
        "DELETE FROM match.log WHERE match_id = %s AND seq > 0",
        "DELETE FROM match.log WHERE match_id = %s",
    ],
)
async def test_a_damaged_log_is_named_and_left_as_it_is(servers, played, db, tmp_path, edit):
    servers.admin_sql(edit, match_id := min(played))
    before = [row for row in rows(servers) if str(row.match_id) == match_id]
    run = Archiver(db)
    await run.archive(Folder(tmp_path), now_ms() + 1000)
    assert (run.report.archived, run.report.damaged_ids) == (MATCHES - 1, [match_id])
    assert [row for row in rows(servers) if str(row.match_id) == match_id] == before


async def test_a_store_that_does_not_keep_what_it_is_given_costs_no_row(servers, db, tmp_path):
    class Forgetful(Folder):
        async def put(self, name, data):
            await super().put(name, data[:-1])

    before = rows(servers)
    with pytest.raises(StoreError, match="does not read back"):
        await Archiver(db).archive(Forgetful(tmp_path), now_ms())
    assert rows(servers) == before


async def test_the_archiver_cannot_see_or_touch_a_live_match_or_change_an_ending(servers, db):
    servers.admin_sql("INSERT INTO match.log VALUES (%s, 0, '', 'a seed')", live := new_id())
    with psycopg.connect(servers.status().credentials.archiver_url, autocommit=True) as sql:
        for verb in ("SELECT", "DELETE"):
            assert not sql.execute(
                f"{verb} FROM match.finished_log WHERE match_id = %s", [live]
            ).rowcount
        with pytest.raises(psycopg.errors.WithCheckOptionViolation):
            sql.execute("INSERT INTO match.finished_log VALUES (%s, 1, '', '')", [live])
        for statement in (
            "SELECT FROM match.log",
            "DELETE FROM match.endings",
            "DELETE FROM match.segments",
            "UPDATE match.seal_leaves SET leaf = ''",
            "SELECT FROM wallet.entries",
        ):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                sql.execute(statement)
    with (
        psycopg.connect(servers.database_url("match")) as sql,
        pytest.raises(psycopg.errors.InsufficientPrivilege),
    ):
        sql.execute("DELETE FROM match.finished_log")
