"""Where commands find the archive of old logs, and the role that may write to it."""

from pathlib import Path

from cardclash_stack.errors import StackError
from cardclash_stack.settings import Settings
from cardclash_stack.status import read_status


def local_archive(data_dir: Path) -> str:
    return str(data_dir.absolute() / "archive")


def archive_url(settings: Settings, is_local: bool) -> str | None:
    """A running local stack's own, even if this shell names another."""
    if not is_local:
        return settings.archive_url
    if running := read_status(settings.data_dir, probe=False):
        return running.credentials.archive_url
    return settings.archive_url or local_archive(settings.data_dir)


def archiver_url(settings: Settings) -> str:
    if settings.archiver_url:
        return settings.archiver_url.get_secret_value()
    running = read_status(settings.data_dir, probe=False)
    if not running or not running.credentials.archiver_url:
        raise StackError(
            f"no stack of this version is up in {settings.data_dir}, "
            "and CARDCLASH_ARCHIVER_URL is not set"
        )
    return running.credentials.archiver_url
