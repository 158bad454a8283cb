"""For `make proto-check`: holds the public, log and bus protos against each release's."""

import subprocess
import sys
from pathlib import Path

from tests.release.releases import RELEASES, ROOT, MissingReleaseError


def breaks(folder, release):
    """buf's lines on how the protos in `folder` break the release's. Empty if they do not."""
    buf = Path(sys.executable).with_name("buf")
    result = subprocess.run(
        [buf, "breaking", folder, "--against=-#format=tar"],
        input=release.archive("proto"),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if result.returncode == 0:
        return []
    return result.stdout.decode().splitlines() or [f"buf ended with code {result.returncode}"]


if __name__ == "__main__":
    try:
        found = [f"against {r}: {line}" for r in RELEASES for line in breaks(ROOT / "proto", r)]
    except MissingReleaseError as error:
        sys.exit(str(error))
    sys.exit("\n".join(found) or 0)
