"""Generate the Python code that is committed beside the .proto files, or check that it is current.

Run by `make proto` and, with --check, by `make proto-check`.
"""

import argparse
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent / "proto"
GENERATED = ("*_pb2.py", "*_pb2.pyi", "*_pb2_grpc.py", "*_pb2_grpc.pyi")
SERVICE = re.compile(r"^service\s", re.MULTILINE)


def protoc(sources: list[Path], outputs: list[str]) -> None:
    if not sources:
        return
    # googleapis-common-protos installs google/rpc/*.proto into site-packages.
    includes = ["-I.", f"-I{sysconfig.get_path('purelib')}"]
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    result = subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", *includes, *outputs, *map(str, sources)],
        cwd=ROOT,
        env={**os.environ, "PATH": path},
    )
    if result.returncode:
        sys.exit(result.returncode)


def generated_files(root: Path) -> dict[Path, bytes]:
    return {
        path.relative_to(root): path.read_bytes()
        for pattern in GENERATED
        for path in root.rglob(pattern)
    }


def generate() -> dict[Path, bytes]:
    sources = sorted(path.relative_to(ROOT) for path in ROOT.rglob("*.proto"))
    services = [path for path in sources if SERVICE.search((ROOT / path).read_text("utf-8"))]
    with tempfile.TemporaryDirectory() as out:
        protoc(sources, [f"--python_out={out}", f"--mypy_out=quiet:{out}"])
        protoc(services, [f"--grpc_python_out={out}", f"--mypy_grpc_out=quiet:{out}"])
        return generated_files(Path(out))


def replace(path: Path, content: bytes) -> None:
    # By rename, so that a concurrent import or run of this script never sees half a file.
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_bytes(content)
    draft.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing; fail if out of date")
    check = parser.parse_args().check
    present = generated_files(ROOT)
    wanted = generate()
    stale = sorted(path for path in {*wanted, *present} if wanted.get(path) != present.get(path))
    for path in stale:
        if check:
            print(f"proto/{path} is out of date: run `make proto`", file=sys.stderr)
        elif path in wanted:
            replace(ROOT / path, wanted[path])
        else:
            (ROOT / path).unlink(missing_ok=True)
    sys.exit(1 if check and stale else 0)


if __name__ == "__main__":
    main()
