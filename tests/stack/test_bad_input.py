import json
import socket

import pytest

from cardclash_stack.errors import StackError
from cardclash_stack.plan import Plan, parse_replicas
from cardclash_stack.ports import Ports
from tests.stack.commands import cardclash, refusal

UP = ("up", "--port", "0", "--stop-on-eof")


@pytest.fixture
def busy_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@pytest.fixture
def closed_port():
    with Ports() as ports:
        yield ports.reserve()


def test_a_grpc_port_in_use_is_named(tmp_path, busy_port):
    line = refusal("up", "--port", str(busy_port), data_dir=tmp_path)
    assert f"port {busy_port} of 127.0.0.1: it is in use; choose another with --port" in line


def test_a_web_port_in_use_is_named(tmp_path, busy_port):
    line = refusal(*UP, "--web-port", str(busy_port), data_dir=tmp_path)
    assert f"port {busy_port} of 127.0.0.1: it is in use; choose another with --web-port" in line


@pytest.mark.parametrize("setting", ["nats_server_path", "postgres_bin_dir"])
def test_a_setting_that_points_at_no_program_is_named(tmp_path, setting):
    line = refusal(*UP, data_dir=tmp_path, **{setting: tmp_path / "absent"})
    assert f"CARDCLASH_{setting.upper()}" in line
    assert str(tmp_path / "absent") in line


@pytest.mark.parametrize(
    ("printed", "quoted"),
    [
        ("disk full", "disk full"),
        (r'{"event": "crashed", "exception": "Trace\nOSError: full"}', "crashed: OSError: full"),
    ],
)
def test_a_child_that_dies_at_start_up_is_quoted(tmp_path, printed, quoted):
    broken = tmp_path / "nats-server"
    broken.write_text(f"#!/bin/sh\nprintf %s '{printed}'\nexit 3\n")
    broken.chmod(0o755)
    line = refusal(*UP, data_dir=tmp_path / "data", nats_server_path=broken)
    assert f"nats exited with code 3 at start-up: {quoted} (see " in line


def test_a_data_directory_that_is_a_file_is_left_alone(tmp_path):
    file = tmp_path / "notes"
    file.write_text("mine")
    assert f"cannot use {file} as the data directory: it is a file" in refusal(*UP, data_dir=file)
    assert file.read_text() == "mine"


@pytest.mark.parametrize(
    ("command", "setting"),
    [(UP, "reveal_pause_s"), (UP, "reveal_paws_s"), (("serve", "wallet"), "reveal_pause_s")],
)
def test_a_bad_setting_is_named_before_anything_starts(tmp_path, command, setting):
    line = refusal(*command, data_dir=tmp_path / "data", **{setting: "soon"})
    assert f"CARDCLASH_{setting.upper()}" in line
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("command", "setting", "scheme"),
    [(UP, "nats_url", "nats"), (("migrate",), "database_url", "postgresql")],
)
def test_an_absent_server_is_named_without_its_password(
    tmp_path, closed_port, command, setting, scheme
):
    url = f"{scheme}://someone:hunter2@127.0.0.1:{closed_port}"
    line = refusal(*command, data_dir=tmp_path, **{setting: url})
    assert str(closed_port) in line
    assert "hunter2" not in line


def test_a_malformed_database_url_is_not_quoted():
    line = refusal("migrate", database_url="postgresql://me:hunter2%zz@127.0.0.1/db")
    assert line == (
        "cardclash: CARDCLASH_DATABASE_URL: "
        "expected a valid URL that starts with postgresql://, or key=value pairs"
    )


def test_migrate_needs_a_database():
    assert "CARDCLASH_DATABASE_URL is not set" in refusal("migrate")


@pytest.mark.parametrize("command", ["serve", "migrate"])
def test_an_unknown_service_gets_the_list_of_services(command):
    assert "'bank': choose from gateway, matchmaker, match, wallet" in refusal(command, "bank")


def test_status_without_a_stack_is_a_failed_check_with_the_usual_keys(tmp_path):
    result = cardclash("status", "--json", data_dir=tmp_path)
    assert result.returncode == 1
    assert json.loads(result.stdout) == {
        "ready": False,
        "pid": None,
        "grpc": None,
        "web": None,
        "database_url": None,
        "processes": [],
        "figures": None,
    }


def test_replicas_may_be_typed_with_spaces():
    assert parse_replicas(" match = 2, gateway=3,") == {"match": 2, "gateway": 3}


@pytest.mark.parametrize(
    ("replicas", "message"),
    [
        ("match", "write it like match=2"),
        ("match=two", "write it like match=2"),
        ("match=-1", "write it like match=2"),
        ("match=0", "match must be 1 to 8"),
        ("match=9", "match must be 1 to 8"),
        ("match=2,match=3", "match is given twice"),
        ("postgres=2", "there is no service 'postgres'"),
    ],
)
def test_bad_replicas_are_refused(replicas, message):
    with pytest.raises(StackError, match=message):
        Plan(replicas=parse_replicas(replicas))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"port": 65536}, "--port must be from 0 to 65535"),
        ({"web_port": -1}, "--web-port must be from 0 to 65535"),
        ({"port": 7000, "web_port": 7000}, "must differ"),
        ({"nats_nodes": 2}, "must be 1 or 3"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(StackError, match=message):
        Plan(**options)


def test_a_postgres_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "postgres").mkdir()
    (notes := tmp_path / "postgres/notes").write_text("mine")
    assert "holds 'notes' but no database" in refusal(*UP, data_dir=tmp_path)
    assert list(notes.parent.iterdir()) == [notes]
