"""A real MinIO on loopback, with one bucket."""

import os
import subprocess
from contextlib import contextmanager

from cardclash_stack.ports import Ports
from tests.ops.tools import get
from tests.stack.commands import wait_until

BUCKET, USER, PASSWORD = "logs", "operator", "a long enough password"


@contextmanager
def minio(folder):
    """Gives the process, and the variables with which a client finds it."""
    (folder / "data" / BUCKET).mkdir(parents=True)
    with Ports() as ports:
        address, console = (f"127.0.0.1:{ports.reserve()}" for _ in range(2))
        own = {"MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": PASSWORD, "HOME": str(folder)}
        own |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
        command = ["minio", "server", "--quiet", "--address", address, "--console-address", console]
        with subprocess.Popen([*command, folder / "data"], env=os.environ | own) as server:
            try:
                wait_until(lambda: get(f"http://{address}/minio/health/cluster")[0] == 200)
                # With keys given, the client asks no other source of credentials.
                yield (
                    server,
                    {
                        "AWS_ENDPOINT_URL": f"http://{address}",
                        "AWS_ALLOW_HTTP": "true",
                        "AWS_REGION": "us-east-1",
                        "AWS_ACCESS_KEY_ID": USER,
                        "AWS_SECRET_ACCESS_KEY": PASSWORD,
                    },
                )
            finally:
                server.kill()
