"""Edits a log as a forger would, who then recomputes the chain and every readable field."""

from dataclasses import replace

import pytest

from cardclash_log.export import export_one, match_lines, read_export
from cardclash_log.verify import WrongEventError, verify_exported
from tests.support.matches import stored


def exported(log, ledger=None):
    lines = match_lines(log[0][1].match_id, stored(log), ledger)
    [match] = read_export(export_one(lines).splitlines())
    return match


def fault_in(match, **pins):
    with pytest.raises(WrongEventError) as caught:
        verify_exported(match, **pins)
    return caught.value


def find(log, kind, **fields):
    """The seq of the first such event."""
    return next(
        seq
        for seq, (_, event) in enumerate(log)
        if isinstance(event, kind) and all(getattr(event, k) == v for k, v in fields.items())
    )


def changed(log, seq, **fields):
    at_ms, event = log[seq]
    return [*log[:seq], (at_ms, replace(event, **fields)), *log[seq + 1 :]]
