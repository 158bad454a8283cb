"""The releases that this version must upgrade from. The next one is one more row."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]


class MissingReleaseError(Exception):
    pass


@dataclass(frozen=True)
class Release:
    version: str
    commit: str
    # Each service's last migration.
    revisions: dict[str, str]

    def __str__(self):
        return self.version

    def archive(self, folder=""):
        """Its source, or one folder of it, as a tar file's bytes."""
        command = ["git", "-C", ROOT, "archive", f"{self.commit}:{folder}"]
        result = subprocess.run(command, capture_output=True)
        if result.returncode:
            raise MissingReleaseError(
                f"release {self} is commit {self.commit}, which git cannot find here. This needs a "
                "clone with its history: in a shallow one, run `git fetch --unshallow`"
            )
        return result.stdout


RELEASES = [
    Release(
        "0.1.0",
        "96188160d5d8249e59bfa244892f2bc31c108e6e",
        {"gateway": "0001", "matchmaker": "0001", "match": "0001", "wallet": "0002"},
    ),
]
