"""How the commands that read the settings or use the local stack report a mistake."""

from collections.abc import Iterator
from contextlib import contextmanager

from cardclash_cli.output import fail


@contextmanager
def reporting_stack_errors() -> Iterator[None]:
    from cardclash_runtime.settings import SettingsError
    from cardclash_stack.errors import StackError

    try:
        yield
    except (SettingsError, StackError) as error:
        fail(str(error))
