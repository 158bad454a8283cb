"""`cardclash audit keys`, `checkpoint`, `receipt` and `witness`: what the sealed logs publish."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cardclash_cli import admin_options as options
from cardclash_cli.admin_access import Remote, reporting_bad_input, with_remote
from cardclash_cli.admin_output import print_lines
from cardclash_cli.output import FAILED_CHECK, fail, print_json

if TYPE_CHECKING:
    from cardclash_audit.witness import Verdict
    from cardclash_seal.notes import VerifierKey

NOT_CHECKED = 3
LOST_IN_RESTORE = 4

KeysOption = Annotated[
    str | None,
    typer.Option("--keys", metavar="FILE", help="Trust only these public keys, one a line."),
]


def read_keys(file: str | None) -> "list[VerifierKey] | None":
    from cardclash_audit import files

    with reporting_bad_input():
        return None if file is None else files.read_keys(file)


@with_remote
def keys(remote: Remote) -> None:
    """Print the public keys that sign the sealed logs, one a line."""
    from cardclash_audit import seals

    _print_exactly("".join(f"{key}\n" for key in remote.run(seals.keys, public=True)))


@with_remote
def checkpoint(
    remote: Remote, log: Annotated[Literal["matches", "ledger"], typer.Option(help="Which log.")]
) -> None:
    """Print a sealed log's latest signed checkpoint."""
    from cardclash_audit import seals
    from cardclash_seal.checkpoints import Log

    answer = remote.run(lambda admin: seals.checkpoint(admin, Log(log)), public=True)
    _print_exactly(answer.checkpoint)


@with_remote
def receipt(
    remote: Remote, match: Annotated[str, typer.Argument(metavar="MATCH", help="An id.")]
) -> None:
    """Print the proof that a finished match is sealed."""
    from cardclash_audit import seals

    match_id = options.match_id_of(match)
    _print_exactly(remote.run(lambda admin: seals.receipt(admin, match_id)))


@with_remote
def witness(
    remote: Remote,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Made on the first run.")],
    keys: KeysOption = None,
    as_json: options.AsJson = False,
) -> None:
    """Check that both sealed logs extend what DIR holds, and save them there.

    Exit 1 on a fork or another failed check, 3 with no answer, and 4 if a restore lost leaves.
    """
    from cardclash_audit import witness as witnessing
    from cardclash_audit.witness_folder import BusyError, locked

    trusted = read_keys(keys)
    try:
        with reporting_bad_input(), locked(folder) as held:
            verdicts = remote.run(
                lambda admin: witnessing.witness(admin, held, trusted), public=True
            )
    except BusyError as error:
        fail(str(error), NOT_CHECKED)
    code = _exit_code(verdicts)
    if as_json:
        print_json({"ok": not code, "logs": [asdict(verdict) for verdict in verdicts]})
    else:
        for one in verdicts:
            status = one.status if one.status in witnessing.SOUND else one.status.upper()
            print_lines([f"{one.log}: {status}: {one.detail}"])
            print_lines(f"  pinned {key}" for key in one.keys if one.status == "first")
            print_lines(f"  the server has a key that is not pinned: {key}" for key in one.new_keys)
            print_lines([f"  evidence: {one.evidence}"] if one.evidence else [])
    raise typer.Exit(code)


def _exit_code(verdicts: "list[Verdict]") -> int:
    from cardclash_audit.witness import SOUND, Status

    unsound = {verdict.status for verdict in verdicts} - set(SOUND)
    if unsound - {Status.UNREACHABLE}:
        return FAILED_CHECK
    # Ahead of no answer, since a loss is told only once.
    if any(verdict.lost for verdict in verdicts):
        return LOST_IN_RESTORE
    return NOT_CHECKED if unsound else 0


def _print_exactly(text: str) -> None:
    if not text:
        fail("the server runs unsealed: it has no key to sign with", FAILED_CHECK)
    # As bytes, since a signature holds only for UTF-8 and bare newlines.
    typer.echo(text.encode(), nl=False)


COMMANDS = (keys, checkpoint, receipt, witness)
