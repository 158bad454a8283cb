"""What one run of the check looks at, and what it leaves for the next."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

LAP_ENTRIES = 1000
LAP_ACCOUNTS = 250
MAX_SUSPECTS = 1000


@dataclass(frozen=True, slots=True)
class Suspect:
    """A transfer or an account."""

    transfer_id: int | None
    account: str | None


@dataclass(frozen=True, slots=True)
class Candidates:
    """What is due to be checked, besides the suspects. A transfer comes once for each entry."""

    newest_transfers: Sequence[int]
    lap_transfers: Sequence[int]
    lap_accounts: Sequence[str]
    last_transfer_id: int  # that has been given out, whether or not it is committed


@dataclass(frozen=True, slots=True)
class Lap:
    """The last transfer and the last account that the lap has passed."""

    transfer_id: int
    account: str


LAP_START = Lap(-(2**63), "")


def transfers_to_check(candidates: Candidates, suspects: Collection[Suspect]) -> set[int]:
    suspected = (s.transfer_id for s in suspects if s.transfer_id is not None)
    return {*candidates.newest_transfers, *candidates.lap_transfers, *suspected}


def accounts_to_check(candidates: Candidates, suspects: Collection[Suspect]) -> set[str]:
    return {*candidates.lap_accounts, *(s.account for s in suspects if s.account is not None)}


def lap_after(candidates: Candidates) -> Lap:
    """A short stretch was the last one. Transfers and accounts each go round at their own pace."""
    transfers, accounts = candidates.lap_transfers, candidates.lap_accounts
    return Lap(
        transfers[-1] if len(transfers) == LAP_ENTRIES else LAP_START.transfer_id,
        accounts[-1] if len(accounts) == LAP_ACCOUNTS else LAP_START.account,
    )


def cleared(noted: Mapping[int, Suspect], faulty: Collection[Suspect]) -> list[int]:
    """The numbers of the notes whose suspects have turned out sound."""
    return [number for number, suspect in noted.items() if suspect not in faulty]


def newly_suspect(noted: Mapping[int, Suspect], faulty: Collection[Suspect]) -> set[Suspect]:
    # A full page of notes may have more behind it, and those would be noted again on every run.
    return set(faulty) - set(noted.values()) if len(noted) < MAX_SUSPECTS else set()
