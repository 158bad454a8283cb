"""What the migrations owe to the releases."""

import io
import re
import runpy
import tarfile

import pytest

from cardclash_runtime.bus.subjects import SERVICES
from cardclash_runtime.database.schema import migrations_folder, revisions
from tests.release.releases import RELEASES


def migrations(service):
    files = sorted(migrations_folder(service).glob("[0-9]*.py"))
    return {file.name[:4]: runpy.run_path(str(file)) for file in files}


@pytest.mark.parametrize("service", SERVICES)
def test_migrations_form_one_line_in_the_order_of_their_names(service):
    found = [(m["down_revision"], m["revision"]) for m in migrations(service).values()]
    assert found == list(zip([None, *revisions(service)], revisions(service), strict=False))


@pytest.mark.parametrize("service", SERVICES)
def test_every_later_migration_declares_the_oldest_code_that_works_after_it(service):
    undeclared = [
        revision
        for revision, migration in migrations(service).items()
        if revision > RELEASES[0].revisions[service]
        and migration.get("compatible_with") not in [r for r in revisions(service) if r <= revision]
    ]
    assert undeclared == [], 'each needs a line like compatible_with = "0001"'


@pytest.mark.parametrize("service", SERVICES)
def test_the_last_release_can_run_beside_this_version(service):
    released = RELEASES[-1].revisions[service]
    declared = [m.get("compatible_with", released) for m in migrations(service).values()]
    assert max(declared) <= released


@pytest.mark.parametrize("release", RELEASES, ids=str)
@pytest.mark.parametrize("service", SERVICES)
def test_no_released_migration_has_been_edited(release, service):
    folder = f"services/{service}/cardclash_{service}/migrations"
    with tarfile.open(fileobj=io.BytesIO(release.archive(folder))) as archive:
        released = {file.name: archive.extractfile(file).read() for file in archive}
    assert released
    assert {name: (migrations_folder(service) / name).read_bytes() for name in released} == released


@pytest.mark.parametrize("service", SERVICES)
def test_no_later_migration_copies_from_a_table_that_its_trigger_has_locked(service):
    """The lock stops every write to the table until the migration commits."""
    for file in migrations_folder(service).glob("[0-9]*.py"):
        if file.name[:4] > RELEASES[0].revisions[service]:
            source = file.read_text()
            locked = re.findall(r"CREATE TRIGGER [^;]*?\bON (\w+\.\w+)", source)
            copied = re.findall(r"(?m)^INSERT INTO [^;]*?\bFROM (\w+\.\w+)", source)
            assert not {*locked} & {*copied}, file.name
