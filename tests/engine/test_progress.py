"""What a person sees while a long file runs."""

import io
import sys
from types import SimpleNamespace

import pytest

from runner.drivers.log import Section
from runner.scheduling import progress
from runner.scheduling.pace import Pace
from runner.scheduling.progress_lines import standing
from runner.secrets.text import Secrets
from tests.engine.test_scheduling import FILE
from tests.engine.test_sharing import running

STANDING = f"{FILE}: 100 of 1,000 tests, 3 failed, about 15 min left"


def watch(monkeypatch, times):
    """Look at a file that runs one test a second, at each of these times."""
    _, _, batch = running(Pace())
    log = SimpleNamespace(sections={FILE: Section(0)})
    transcript = SimpleNamespace(log=log, launch=SimpleNamespace(number=1))
    display = progress.Progress("default", 1)
    for now in times:
        monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda now=now: now))
        batch.set_pace(FILE, Pace(last_seen=now, total=1000, done=now, failed=3, seconds=now))
        display.observe(batch, transcript, None, Secrets())
    display.close()


def test_a_log_gets_a_line_at_gaps_that_grow(monkeypatch, capsys):
    watch(monkeypatch, range(0, 900, 10))
    lines = capsys.readouterr().out.splitlines()
    assert [int(line.split()[1]) for line in lines] == [30, 60, 120, 240, 480, 780]
    assert "120 of 1,000 tests, 3 failed, about 15 min left" in lines[2]


def test_a_terminal_has_the_same_figures_in_its_bar(monkeypatch):
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda self: True})()
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.delenv("CI", raising=False)
    watch(monkeypatch, [100])
    assert STANDING in terminal.getvalue()


@pytest.mark.parametrize(
    ("done", "seconds", "ending"),
    [
        (997, 5, "0 failed, about 3 s left"),
        (997, 240, "0 failed, TestA::test_hangs has run for 4 min"),
        (100, 240, "TestA::test_hangs has run for 4 min, about 15 min left"),
    ],
)
def test_a_test_that_takes_long_is_named(done, seconds, ending):
    pace = Pace(
        total=1000, done=done, seconds=done, running="TestA::test_hangs", running_seconds=seconds
    )
    _, _, batch = running(pace)
    round_ = batch.rounds[FILE]
    assert standing(round_).endswith(ending)
