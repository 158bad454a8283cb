# /// script
# dependencies = ["py-rattler==0.30.0"]
# ///
"""Install a conda-forge package into a folder: scripts/uv run conda_create.py FOLDER PACKAGE"""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

import rattler  # type: ignore[import-not-found]


async def create(prefix: Path, package: str) -> None:
    # conda's own variable for a mirror.
    mirror = os.environ.get("CONDA_CHANNEL_ALIAS")
    channel = rattler.Channel("conda-forge", rattler.ChannelConfig(mirror) if mirror else None)
    records = await rattler.solve(
        [channel], [package], virtual_packages=rattler.VirtualPackage.detect()
    )
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=prefix.parent) as downloads:
        await rattler.install(records, prefix, cache_dir=Path(downloads), show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(create(Path(sys.argv[1]), sys.argv[2]))
    except Exception as error:  # noqa: BLE001 (rattler's errors have no common base)
        sys.exit(f"{sys.argv[2]}: {error}")
