"""The files in which too many tests pass only in a new process."""

from collections.abc import Sequence

from runner.judge.results import Result
from runner.judge.verdict import Status, recovered_limit
from runner.model.problems import Problem, ProblemKind
from runner.model.runs import Run


def over_the_limit(
    runs: Sequence[Run], results: Sequence[Result]
) -> tuple[set[tuple[int, str]], list[Problem]]:
    """The files in which too many tests pass only in a new process, and a problem for each."""
    recovered: dict[tuple[str, object, str], list[Result]] = {}
    for result in results:
        if result.status is Status.RECOVERED and not result.differs_only_warm:
            key = (result.suite, runs[result.run].info.family, result.id.file)
            recovered.setdefault(key, []).append(result)
    unstable, complaints = set(), []
    for (_, _, file), found in recovered.items():
        if len(found) > (limit := recovered_limit(runs[found[0].run].info.max_recovered)):
            unstable |= {(result.run, file) for result in found}
            what = f"{file} has {len(found):,} recovered results, and max_recovered is {limit:,}"
            remedy = (
                "an earlier test may break the process: find that test with `repro --bisect`, or "
                "raise the limit"
            )
            complaints.append(Problem(ProblemKind.TOO_MANY_RECOVERED, file, what, remedy))
    return unstable, complaints
