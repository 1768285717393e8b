"""Which results `add` is to list, and what the runs say about the same tests elsewhere."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass

from runner.judge.partial import is_outweighed
from runner.judge.results import Result, judge_runs
from runner.judge.unstable import over_the_limit
from runner.judge.verdict import DEFAULT_MIN_PASSES, Status
from runner.model.ids import TestId
from runner.model.runs import Run
from runner.support.errors import UserError
from runner.table.keyword_parser import keyword_matcher
from runner.table.model import Table
from runner.upkeep.adding.needs import Observation, is_wrong

_SILENT = (Status.SKIPPED, Status.MISSING, Status.EMPTY, Status.EXCLUDED)


@dataclass(frozen=True)
class Evidence:
    results: list[Result]
    """Every result of the given runs."""
    by_test: dict[TestId, list[Observation]]
    """For each chosen test with a wrong result: all results that say what the test does today."""
    to_list: list[Observation]
    """The results that are to get an entry."""
    one_offs: list[Observation]
    """The flakes that are not listed, because they were seen once and failed no run."""
    fixed: list[Observation]
    """The XPASS results of `fail` entries, which no further entry can settle."""
    missing: int


def gather(runs: Sequence[Run], earlier: Sequence[Run], table: Table, keyword: str) -> Evidence:
    """The `earlier` runs only show where a test behaves otherwise. Nothing is listed for them."""
    results = list(judge_runs(runs, table, every_file=True))
    is_chosen = chooser(keyword, runs)
    wrong = {result.id for result in results if is_wrong(result) and is_chosen(result.id)}
    by_test: dict[TestId, list[Observation]] = {test: [] for test in sorted(wrong)}
    for each in _observations(wrong, results, runs):
        by_test[each.result.id].append(each)
    for each in _observations(wrong, judge_runs(earlier, table, every_file=True), earlier):
        by_test[each.result.id].append(dataclasses.replace(each, is_wrong=False))
    by_test = {test: _current(same) for test, same in by_test.items()}
    missing = sum(result.status is Status.MISSING and is_chosen(result.id) for result in results)
    evidence = Evidence(results, by_test, [], [], [], missing)
    unstable, _ = over_the_limit(runs, results)
    for same in by_test.values():
        _sort_into(evidence, same, unstable, is_asked_for=bool(keyword.strip()))
    return evidence


def _observations(
    tests: Set[TestId], results: Iterable[Result], runs: Sequence[Run]
) -> Iterator[Observation]:
    for result in results:
        if result.id in tests and result.status not in _SILENT:
            run = runs[result.run]
            if not (result.id.is_file and is_outweighed(result.id, result.attempts, run, runs)):
                yield Observation.of(result, run.info)


def _sort_into(
    evidence: Evidence,
    same: Sequence[Observation],
    unstable: Set[tuple[int, str]],
    *,
    is_asked_for: bool,
) -> None:
    """Put each wrong result of one test into the list of the evidence where it belongs."""
    wrong = [each for each in same if each.is_wrong]
    has_recurred = len({each.result.run for each in wrong}) > 1
    for each in wrong:
        result = each.result
        fails_its_run = result.status is not Status.RECOVERED or each.info.strict
        fails_its_run |= (result.run, result.id.file) in unstable
        if result.status is Status.XPASS and result.entry:
            evidence.fixed.append(each)
        elif each.need and (fails_its_run or has_recurred or is_asked_for):
            evidence.to_list.append(each)
        elif each.need:
            evidence.one_offs.append(each)


def chooser(keyword: str, runs: Sequence[Run]) -> Callable[[TestId], bool]:
    """A function that says whether `-k` selects a test or a file, even a file that is gone."""
    if not keyword.strip():
        return lambda test: True
    selects = selector_of(keyword)
    if not any(selects(record.id) for run in runs for record in run.records):
        raise UserError(f"-k {keyword} matches no result; give a part of a test's id")
    return selects


def selector_of(keyword: str) -> Callable[[str], bool]:
    """Whether `-k` selects a test or a file. An empty one selects all."""
    try:
        matches = keyword_matcher(keyword) if keyword.strip() else bool
    except ValueError as error:
        raise UserError(f"-k {keyword}: {error}; write it like 'conv and not 3d'") from None
    return lambda name: matches(TestId(name))


def _current(observations: list[Observation]) -> list[Observation]:
    """Drop the old passes of a test that has since broken, and the old failures of a fixed one."""
    if len(observations) == 1:
        return observations
    nights: dict[object, list[Observation]] = {}
    for each in observations:
        nights.setdefault((each.result.variant, each.info.suite, each.info.family), []).append(each)
    outdated: set[Observation] = set()
    for same in nights.values():
        good = [each for each in same if not each.is_wrong]
        bad = [each for each in same if each.is_wrong]
        for earlier, later, enough in ((good, bad, 1), (bad, good, DEFAULT_MIN_PASSES)):
            if len(later) >= enough and all(
                each.info.start < min(other.info.start for other in later) for each in earlier
            ):
                outdated.update(earlier)
    return [each for each in observations if each not in outdated]
