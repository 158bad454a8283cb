"""The deployments' own addresses, in a network namespace that has nothing but loopback."""

import asyncio
import re
import socket
import subprocess
import sys
from pathlib import Path

from cardclash_gateway.settings import GatewaySettings
from cardclash_gateway.transport.grpc.server import GrpcServer
from cardclash_gateway.transport.http.server import WebServer
from cardclash_runtime.service.ports import listen
from cardclash_runtime.service.telemetry import serve_probes
from cardclash_stack.programs import NATS_SERVER, environment_for
from tests.ops.deployment import DOCKERFILE, make_secrets
from tests.ops.tools import DEPLOY, IP, ROOT, get, packaged, run
from tests.stack.commands import wait_until


def test_the_image_and_nats_take_both_ipv4_and_ipv6(tmp_path):
    image = dict(re.findall(r"(?m)^ENV (CARDCLASH_\w+)=(.*)", DOCKERFILE))
    programs = packaged(IP), packaged(NATS_SERVER)
    inside = sys.executable, "-m", "tests.ops.test_ip_families", *programs, tmp_path
    variables = environment_for(programs[0]) | image | make_secrets()
    run("unshare", "--map-root-user", "--net", *inside, env=variables, cwd=ROOT)


def test_a_kernel_without_ipv6_gets_ipv4(monkeypatch):
    asked = []
    monkeypatch.setattr(socket, "has_dualstack_ipv6", lambda: False)
    monkeypatch.setattr(socket, "create_server", lambda address, **_: asked.append(address))
    listen("web_address", "[::]:8080")
    assert asked == [("0.0.0.0", 8080)]


async def connect_to_every_port():
    settings = GatewaySettings(grpc_servers=2)
    grpc_server = GrpcServer(settings, None, None)
    await grpc_server.start()
    # These two listen as soon as they are made.
    _ = WebServer(settings, None, None, print), await serve_probes(settings.metrics_address, bool)
    for host in ("127.0.0.1", "::1"):
        for port in (50051, 8080, 9464, 4222, 8222):
            print(host, port)
            socket.create_connection((host, port)).close()
    await grpc_server.stop(0)


def in_the_namespace(ip, nats_server, folder):
    run(ip, "link", "set", "lo", "up")
    for name in ("nats.conf", "users.conf"):
        text = (DEPLOY / "nats" / name).read_text()
        (folder / name).write_text(text.replace(" /data", f' "{folder}/data"'))
    with subprocess.Popen([nats_server, f"--config={folder}/nats.conf"]) as nats:
        try:
            wait_until(lambda: get("http://127.0.0.1:8222/healthz")[0] == 200)
            asyncio.run(connect_to_every_port())
        finally:
            nats.kill()


if __name__ == "__main__":
    in_the_namespace(*map(Path, sys.argv[1:]))
