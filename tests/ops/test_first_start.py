"""The first start, on what operators have."""

from urllib.parse import urlsplit

from cardclash_stack.launch import launched_stack
from cardclash_stack.plan import Plan
from tests.ops.deployment import Deployment
from tests.stack.commands import cardclash


def test_the_database_is_made_in_an_empty_volume_even_if_that_was_interrupted(tmp_path):
    volume = tmp_path / "postgres"
    (volume / "lost+found").mkdir(parents=True)
    (volume / "draft/base").mkdir(parents=True)
    mount = volume.stat().st_ino
    with launched_stack(tmp_path, Plan(servers_only=True)) as stack:
        assert stack.status(probe=True).ready
    assert volume.stat().st_ino == mount

    (volume / "whole").mkdir()
    for name in ("global", "PG_VERSION"):
        (volume / name).rename(volume / "whole" / name)
    with launched_stack(tmp_path, Plan(servers_only=True)) as stack:
        assert stack.status(probe=True).ready


def test_a_managed_servers_administrator_can_set_up_and_migrate(servers, tmp_path):
    servers.admin_sql("CREATE ROLE managed LOGIN CREATEROLE CREATEDB PASSWORD 'managed'")
    server = f"postgresql://managed:managed@127.0.0.1:{urlsplit(servers.admin_database_url).port}"
    with Deployment(servers, tmp_path) as deployment:
        deployment.initialise_postgres(f"{server}/postgres")
    services = ("gateway", "matchmaker", "match", "wallet")
    migrated = cardclash(
        "migrate", **{f"{name}_admin_url": f"{server}/{name}" for name in services}
    )
    assert migrated.returncode == 0, migrated.stderr
