"""Reading the earlier runs that `--baseline` and `--history` name."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from runner.commands.options.table import TableOptions
from runner.history.reader import History, open_history
from runner.model.runs import Run, RunKind
from runner.support import program
from runner.support.console import note
from runner.support.files import shown


def read_baseline(options: TableOptions, paths: Sequence[Path]) -> list[Run]:
    """A baseline keeps the facts that it has recorded. Plain JUnit takes those of `--fact`."""

    def with_stated_facts(run: Run) -> Run:
        facts = run.info.facts.filled_in(options.stated_facts)
        return replace(run, info=replace(run.info, facts=facts))

    runs = options.read_others(paths)
    return [with_stated_facts(run) if run.info.kind is RunKind.JUNIT else run for run in runs]


def existing(history: Path | None) -> Path | None:
    return history if history and history.exists() else None


@contextlib.contextmanager
def reading_history(path: Path | None) -> Iterator[History | None]:
    """An absent history is no error, because a nightly job has none on its first night."""
    if path and path.exists():
        with open_history(path) as history:
            yield history
    else:
        if path:
            command = program.command("history", "add", "PATH", "--history", shown(path))
            note(f"there is no history at {shown(path)} yet; to start one: {command}")
        yield None
