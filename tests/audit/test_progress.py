from types import SimpleNamespace

import pytest

from cardclash_audit import progress

ERASE_LINE, SHOW_CURSOR = "\x1b[2K", "\x1b[?25h"


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("FORCE_COLOR", "1")


def test_a_terminal_gets_a_bar_that_is_cleared_and_the_export_stays_apart(terminal, capsys):
    with progress.shown() as tell:
        tell("1,200 matches", 0.25)
        print("the export")
    out, err = capsys.readouterr()
    assert out == "the export\n"
    assert "1,200 matches" in err and "25%" in err and err.endswith(ERASE_LINE)


def test_a_job_that_is_interrupted_gives_the_cursor_back(terminal, capsys):
    with pytest.raises(KeyboardInterrupt), progress.shown() as tell:
        tell("7 matches", None)
        raise KeyboardInterrupt
    assert SHOW_CURSOR in capsys.readouterr().err


def test_a_job_with_nothing_to_tell_draws_nothing(terminal, capsys):
    with progress.shown():
        pass
    assert capsys.readouterr().err == ""


def test_a_log_gets_a_plain_line_every_two_seconds(monkeypatch, capsys):
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    clock = SimpleNamespace(now_s=0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr(progress, "time", clock)
    with progress.shown() as tell:
        for second in range(1, 6):
            clock.now_s = second
            tell(f"{second} matches", 0.5 if second < 3 else None)
    assert capsys.readouterr().err == "2 matches (50%)\n4 matches\n"
