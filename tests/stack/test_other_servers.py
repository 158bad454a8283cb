"""The stack on servers other than its usual two."""

import json
import subprocess
import urllib.request
from urllib.parse import urljoin

import psutil

from cardclash_runtime.bus.subjects import SERVICES
from cardclash_stack.launch import throwaway_stack
from cardclash_stack.ports import Ports
from tests.stack.commands import wait_until
from tests.support.stack import Servers, Stack


def test_servers_that_the_settings_name_are_used_and_left_running(tmp_path):
    with Servers() as theirs, Ports() as ports:
        port = ports.reserve()
        program = psutil.Process(theirs.process("nats").pid).exe()
        command = [program, "--addr=127.0.0.1", f"--port={port}", "-js", "-sd", tmp_path]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as their_nats:
            try:
                wait_until(psutil.Process(their_nats.pid).net_connections)
                urls = {
                    "database_url": theirs.admin_database_url,
                    "nats_url": f"nats://127.0.0.1:{port}",
                }
                with throwaway_stack(settings=urls) as stack:
                    status = stack.status(probe=True)
                    assert status.ready
                    assert [process.name for process in status.processes] == list(SERVICES)
                    users = theirs.admin_sql("SELECT DISTINCT usename FROM pg_stat_activity")
                    assert {(f"cardclash_{service}",) for service in SERVICES} <= set(users)
                assert not stack.data_dir.exists()
                assert their_nats.poll() is None
                assert theirs.status(probe=True).ready
            finally:
                their_nats.kill()


def test_a_nats_cluster_keeps_three_copies_of_each_stream():
    with Stack(nats_nodes=3) as stack:
        assert len(stack.processes("nats")) == 3
        # A stream is ready once two nodes have it, and the first may be the third.
        streams = wait_until(lambda: streams_on_the_first_node(stack))
        assert {stream["config"]["num_replicas"] for stream in streams} == {3}
        stack.restart("nats", 2)


def streams_on_the_first_node(stack):
    url = urljoin(stack.process("nats").health, "/jsz?streams=true&config=true")
    with urllib.request.urlopen(url) as response:
        accounts = json.load(response).get("account_details", [])
    return [stream for account in accounts for stream in account.get("stream_detail", [])]
