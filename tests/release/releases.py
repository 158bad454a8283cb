"""The releases that this version must upgrade from. The next one is one more row."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Release:
    version: str
    commit: str
    # Each service's last migration.
    revisions: dict[str, str]


RELEASES = [
    Release(
        "0.1.0",
        "96188160d5d8249e59bfa244892f2bc31c108e6e",
        {"gateway": "0001", "matchmaker": "0001", "match": "0001", "wallet": "0002"},
    ),
]
