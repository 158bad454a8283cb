"""A real Prometheus that watches a stack with the shipped rules, on a faster clock."""

import json
import os
import re
import signal
import subprocess
from contextlib import contextmanager
from urllib.parse import urlencode

from cardclash_runtime.bus.subjects import SERVICES
from cardclash_stack.directory import DataDirectory
from cardclash_stack.ports import Ports
from cardclash_stack.programs import PROMETHEUS
from cardclash_stack.prometheus import RULES, prometheus_child
from tests.ops.tools import get, packaged
from tests.stack.commands import wait_until

# DRILL_SPEED=1 runs the drill with the real durations.
SPEED = int(os.environ.get("DRILL_SPEED", "5"))
_MS = {"s": 1000, "m": 60_000, "h": 3_600_000}


def faster(rules, speed):
    """Divide every `for`, `interval` and range by `speed`, and change nothing else."""
    return re.sub(
        r"(for: |interval: |\[)(\d+)([smh])\b",
        lambda found: f"{found[1]}{int(found[2]) * _MS[found[3]] // speed}ms",
        rules,
    )


class Watcher:
    def __init__(self, address):
        self.url = f"http://{address}"

    def api(self, path, **parameters):
        status, body = get(f"{self.url}/api/v1/{path}?{urlencode(parameters)}")
        assert status == 200, body
        return json.loads(body)["data"]

    def query(self, expression):
        return self.api("query", query=expression)["result"]

    def firing(self):
        alerts = self.api("alerts")["alerts"]
        return {a["labels"]["alertname"]: a["labels"] for a in alerts if a["state"] == "firing"}

    def ever_fired(self):
        series = self.query('max_over_time(ALERTS{alertstate="firing"}[1h])')
        return {one["metric"]["alertname"] for one in series}


@contextmanager
def watching(stack, folder, speed=SPEED):
    with Ports() as ports:
        child = prometheus_child(
            DataDirectory(folder),
            packaged(PROMETHEUS),
            ports.reserve(),
            stack.status().processes,
            scrape_ms=5000 // speed,
        )
        # It takes 5 s to find its targets at any speed, so the rules come only after that.
        rules = folder / "prometheus/rules.yml"
        rules.write_text("")
        with subprocess.Popen(child.command, env=child.environment, **child.popen_options) as up:
            try:
                wait_until(lambda: get(child.process.health)[0] == 200)
                watcher = Watcher(child.process.address)
                wait_until(lambda: len(watcher.query("up == 1")) == len(SERVICES))
                rules.write_text(faster(RULES.read_text(), speed))
                up.send_signal(signal.SIGHUP)
                yield watcher
            finally:
                up.kill()
