"""`cardclash audit keys`, `checkpoint` and `receipt`: what the sealed logs publish."""

from typing import Annotated, Literal

import typer

from cardclash_cli import admin_options as options
from cardclash_cli.admin_access import Remote, with_remote
from cardclash_cli.output import FAILED_CHECK, fail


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


def _print_exactly(text: str) -> None:
    if not text:
        fail("the server runs unsealed: it has no key to sign with", FAILED_CHECK)
    # As bytes, since a signature holds only for UTF-8 and bare newlines.
    typer.echo(text.encode(), nl=False)


COMMANDS = (keys, checkpoint, receipt)
