"""Reading `--baseline`, for `run` and `report`."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from runner.commands.options import TableOptions
from runner.model.runs import Run, RunKind


def read_baseline(options: TableOptions, paths: Sequence[Path]) -> list[Run]:
    """A baseline keeps the facts that it has recorded. Plain JUnit takes those of `--fact`."""

    def with_stated_facts(run: Run) -> Run:
        facts, stated = run.info.facts, options.stated_facts
        lacking = {name: value for name, value in stated.items() if not facts.get(name)}
        return replace(run, info=replace(run.info, facts=facts.updated(lacking)))

    runs = options.read_others(paths)
    return [with_stated_facts(run) if run.info.kind is RunKind.JUNIT else run for run in runs]
