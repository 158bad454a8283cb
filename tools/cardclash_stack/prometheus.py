"""The stack's own Prometheus, which scrapes every replica and evaluates the deployments' rules."""

import json
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

from cardclash_runtime.bus.subjects import SERVICES
from cardclash_stack.directory import DataDirectory, write_private
from cardclash_stack.ports import LOOPBACK
from cardclash_stack.programs import environment_for
from cardclash_stack.status import Process
from cardclash_stack.supervisor import Child, StopRank

# A link to deploy/prometheus/rules.yml, which building a wheel replaces with the file.
RULES = Path(__file__).with_name("rules.yml")


def prometheus_child(
    directory: DataDirectory,
    program: Path,
    port: int,
    watched: Iterable[Process],
    scrape_ms: int = 5000,
) -> Child:
    home = directory.path / "prometheus"
    home.mkdir(mode=0o700, exist_ok=True)
    targets: dict[str, list[str]] = {service: [] for service in SERVICES}
    for process in watched:
        if process.metrics:
            targets[process.name].append(urlsplit(process.metrics).netloc)
    config = {
        "global": {"scrape_interval": f"{scrape_ms}ms"},
        "rule_files": ["rules.yml"],
        "scrape_configs": [
            {"job_name": f"cardclash-{service}", "static_configs": [{"targets": addresses}]}
            for service, addresses in targets.items()
        ],
    }
    # A copy, because Prometheus reads a rule file's whole path as a pattern.
    write_private(home / "rules.yml", RULES.read_text())
    write_private(home / "prometheus.yml", json.dumps(config, indent=2))
    address = f"{LOOPBACK}:{port}"
    command: list[str | Path] = [
        program,
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        "--storage.tsdb.retention.time=2d",
        f"--web.listen-address={address}",
    ]
    # Debian's build keeps its pages on disk, and looks for them only where it would be installed.
    if (pages := program.parent.parent / "share/prometheus/web").is_dir():
        command.append(f"--web.local-assets={pages}")
    process = Process(name="prometheus", address=address, health=f"http://{address}/-/ready")
    return Child(
        process, command, environment_for(program), StopRank.SERVER, popen_options={"cwd": home}
    )
