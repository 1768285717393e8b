"""The files in which too many tests pass only in a new process."""

from collections.abc import Sequence

from runner.judge.results import Result
from runner.judge.verdict import Status
from runner.model.behaviour import differs_only_by_shortcut
from runner.model.nights import nights_of
from runner.model.problems import Problem, ProblemKind
from runner.model.records import that_ran
from runner.model.runs import Run

_DEFAULT_MAX_RECOVERED = 20


def recovered_limit(configured: int | None) -> int:
    """The most `recovered` results that one file may have."""
    return _DEFAULT_MAX_RECOVERED if configured is None else configured


def _counts_against_the_limit(recovered: Result) -> bool:
    """False if the result failed only with a shortcut, or only before its file started over."""
    if differs_only_by_shortcut(recovered.attempts):
        return False
    of_one_worker = [
        attempt for attempt in that_ran(recovered.attempts) if not attempt.interference
    ]
    return len(of_one_worker) > 1


def over_the_limit(
    runs: Sequence[Run], results: Sequence[Result]
) -> tuple[set[tuple[int, str]], list[Problem]]:
    """Each file with too many `recovered` results, beside its run's number, and their problems.

    The shards that share a file count together, and each night counts by itself.
    """
    night_of: dict[int, int] = {}
    for number, night in enumerate(nights_of(runs)):
        night_of |= dict.fromkeys(map(id, night.runs), number)
    by_file: dict[tuple[str, int, str], list[Result]] = {}
    for result in results:
        if result.status is Status.RECOVERED and _counts_against_the_limit(result):
            run = runs[result.run]
            key = (run.info.own_name, night_of[id(run)], result.id.file)
            by_file.setdefault(key, []).append(result)
    unstable: set[tuple[int, str]] = set()
    problems = []
    for (_, _, file), recovered in by_file.items():
        limit = recovered_limit(runs[recovered[0].run].info.max_recovered)
        if len(recovered) > limit:
            unstable |= {(result.run, file) for result in recovered}
            problems.append(_too_many_recovered(file, len(recovered), limit))
    return unstable, problems


def _too_many_recovered(file: str, number: int, limit: int) -> Problem:
    what = f"{file} has {number:,} recovered results, and max_recovered is {limit:,}"
    remedy = (
        "an earlier test may break the process: find that test with `repro --bisect`, or raise "
        "the limit"
    )
    return Problem(ProblemKind.TOO_MANY_RECOVERED, file, what, remedy)
