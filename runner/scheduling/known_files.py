"""What earlier runs say of a suite's files, for a plan that is made without a checkout."""

from collections.abc import Collection, Sequence

from runner.model.runs import Run, records_of
from runner.model.selectors import any_glob
from runner.pytorch.suites import Suite


def runs_of(suite: Suite, runs: Sequence[Run]) -> list[Run]:
    """A part that has not run yet goes by the runs of its parent."""
    own = [run for run in runs if run.info.own_name == suite.own_name]
    return own or [run for run in runs if run.info.own_name == suite.name]


def files_known_from(
    earlier: Sequence[Run], timed: Collection[str], suite: Suite, include: Sequence[str]
) -> list[str]:
    """The files that the suite's runs list. Failing that, those of its files that have a time, or
    a result in plain JUnit."""
    files = sorted(set().union(*(run.info.files for run in earlier)))
    if not files:
        in_junit = {record.id.file for record in records_of(earlier)}
        files = suite.files_in(sorted({*timed, *in_junit}))
    if not include:
        return suite.files_in(files) if suite.part.files else files
    named = {name for name in include if "*" not in name}
    matching = {file for file in (*files, *timed) if any_glob(include, file)}
    return sorted(filter(suite.phase_for, named | matching))
