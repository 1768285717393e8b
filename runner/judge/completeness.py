"""Whether runs did their own work: the problems that they stored, and suites in which nothing ran.

`merge_checks` has the problems that show only when several runs are put side by side.
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from runner.judge.results import Result
from runner.judge.run_groups import by_suite, group_name, has_all_shards
from runner.judge.unknown_names import has_a_match, unknown_names, unknown_names_of_part
from runner.judge.verdict import Status
from runner.model.coverage import Coverage
from runner.model.problems import Problem, ProblemKind
from runner.model.records import that_ran
from runner.model.runs import RERUN, Run
from runner.support.files import shown
from runner.table.model import Table


def check_runs(
    runs: Sequence[Run], results: Sequence[Result], table: Table, *, among_suites: bool = False
) -> Iterator[Problem]:
    """The problems that the runs have stored, and one for each suite in which no test ran.

    A suite is checked only if all its shards are given, since one shard may have nothing to run.
    A search, which is a `-k`, `--op` or `--dtype`, needs a match in only one suite. `among_suites`
    says that the command has other suites, and will see to that itself.
    """
    yield from _stored_problems(runs, table)
    with_tests = _runs_with_tests(runs, results)
    for group in filter(has_all_shards, by_suite(runs)):
        suite = group[0].info.own_name
        if messages := unknown_names_of_part(group):
            yield from (Problem(ProblemKind.NOTHING_RAN, suite, what) for what in messages)
            continue
        if searched := _with_the_same_search(group, runs):
            if not among_suites and (messages := unknown_names(searched)):
                yield from (Problem(ProblemKind.NOTHING_RAN, suite, what) for what in messages)
                continue
            if not has_a_match(group) and (among_suites or has_a_match(searched)):
                continue  # The matches are in other suites.
        has_tests = any(id(run) in with_tests for run in group)
        has_problems = any(_standing_problems(run, table) for run in group)
        if not (has_tests or has_problems):
            what = f"no test passed or failed in {group_name(group)}"
            causes = ", ".join([*Coverage.of(group).narrowed_by, "the table"])
            remedy = f"check {causes} and the devices"
            yield Problem(ProblemKind.NOTHING_RAN, suite, what, remedy)


def narrowed_by(runs: Sequence[Run]) -> list[str]:
    """Each option or lone shard by which these runs hold less than their whole suites."""
    causes = Coverage.of(runs).narrowed_by
    for group in by_suite(runs):
        if not has_all_shards(group):
            causes += [f"shard {run.info.shard}" for run in group]
    return list(dict.fromkeys(causes))


def _stored_problems(runs: Sequence[Run], table: Table) -> Iterator[Problem]:
    """The problems of each run. Among several runs, each problem names its run's folder."""
    for run in runs:
        for problem in _standing_problems(run, table):
            if len(runs) > 1 and not run.info.is_plain_junit:
                problem = replace(problem, what=f"{shown(run.folder)}: {problem.what}")
            if run.info.reruns:
                problem = replace(problem, going_on=RERUN)
            yield problem


def _standing_problems(run: Run, table: Table) -> list[Problem]:
    """The run's stored problems. A file that the table has skipped since is no longer owed."""
    skips_file = table.under(run.info.facts).skips_file
    return [
        problem for problem in run.info.problems if not (problem.file and skips_file(problem.file))
    ]


def _runs_with_tests(runs: Sequence[Run], results: Sequence[Result]) -> set[int]:
    """The `id()` of each run in which a test passed or failed."""
    numbers: set[int] = set()
    for result in results:
        if result.run not in numbers and _is_a_test_that_ran(result, runs[result.run]):
            numbers.add(result.run)
    return {id(runs[number]) for number in numbers}


def _is_a_test_that_ran(result: Result, run: Run) -> bool:
    if result.id.is_file:  # Only a file that does not use pytest passes with no tests.
        return result.status is Status.PASSED and not run.info.has_tests(result.id)
    return result.status is not Status.DESELECTED and bool(that_ran(result.attempts))


def _with_the_same_search(group: Sequence[Run], runs: Sequence[Run]) -> list[Run]:
    """The runs of any suite with the group's family, `-k`, `--op` and `--dtype`, if it has any."""
    search, family = Coverage.of(group).search, group[0].info.family
    if search is None:
        return []
    return [
        run for run in runs if run.info.family == family and Coverage.of([run]).search == search
    ]
