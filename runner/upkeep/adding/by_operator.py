"""Listing failures by operator and dtype, where that is exact and shorter than their names."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from runner.judge.completeness import by_suite
from runner.judge.error_text import cause_label, shared_errors, steady_errors
from runner.judge.results import Result
from runner.judge.verdict import Status
from runner.model.coverage import Coverage
from runner.model.ids import TestId
from runner.model.nights import nights_of
from runner.model.records import CLEAN_FAILURES, Outcome
from runner.model.runs import Run, RunKind
from runner.model.selectors import EVERY_TEST, Expect, Selector
from runner.table.conditions import Clause
from runner.table.model import Table
from runner.upkeep.adding.conditions import Listing
from runner.upkeep.adding.cover import boxes_for
from runner.upkeep.adding.evidence import Evidence
from runner.upkeep.adding.needs import Need
from runner.upkeep.adding.survey import OTHER, Survey, Surveyed


@dataclass(frozen=True, eq=False)
class OperatorEntry:
    """An entry with `ops` or `dtypes`, and the listings that this entry covers."""

    selectors: Sequence[Selector]
    listings: Sequence[Listing]


def with_shared_errors(listings: Sequence[Listing]) -> list[Listing]:
    """Give one `error` and one reason to the failures that differ only in an operator's name."""
    groups: dict[tuple[tuple[str, ...], Clause], list[Listing]] = {}
    for listing in listings:
        if listing.need.expect is Expect.FAIL and _shows_its_whole_need(listing):
            errors = _errors_of(listing.observation.result)
            groups.setdefault((errors or listing.need.errors, listing.when), []).append(listing)
    shared: dict[Listing, Listing] = {}
    for (errors, _), same in groups.items():
        if len({listing.need for listing in same}) > 1:
            need = Need(Expect.FAIL, errors)
            reason = cause_label((each.reason, each.observation.result.op) for each in same)
            shared |= {each: dataclasses.replace(each, need=need, reason=reason) for each in same}
    return [shared.get(listing, listing) for listing in listings]


def _shows_its_whole_need(listing: Listing) -> bool:
    """False if the listing must also allow the way in which its test fails in another run."""
    return listing.need == listing.observation.need


def _errors_of(result: Result) -> tuple[str, ...]:
    return shared_errors([a for a in result.attempts if a.outcome in CLEAN_FAILURES], result.op)


def operator_entries(
    listings: Sequence[Listing], evidence: Evidence, runs: Sequence[Run], table: Table
) -> Iterator[OperatorEntry]:
    """Entries for some of the listings. The others are to be listed by name."""
    extent = _Extent(runs)
    candidates: dict[Clause, dict[tuple[str, ...], list[Listing]]] = {}
    for listing in listings:
        result, need = listing.observation.result, listing.need
        # Without an `error`, the entry would excuse whatever a later test of the operator does.
        # A result that already has an entry is left out, since that entry could win over ours.
        is_suitable = need.expect is Expect.FAIL and need.errors and not result.entry
        if is_suitable and (result.op or result.dtype) and extent.holds_file_of(result):
            candidates.setdefault(listing.when, {}).setdefault(need.errors, []).append(listing)
    for when, groups in candidates.items():
        results = _Results(listings, evidence, runs, table).under(when, list(groups))
        survey = Survey(results, is_whole=extent.is_whole(when))
        for failure, same in enumerate(groups.values()):
            by_test = {listing.observation.result.id: list[Listing]() for listing in same}
            for listing in same:
                by_test[listing.observation.result.id].append(listing)
            for box in boxes_for(by_test.keys(), survey, failure):
                covered = [listing for test in sorted(box.tests) for listing in by_test[test]]
                yield OperatorEntry(box.selectors, covered)


class _Extent:
    """How much the runs hold. An entry must not reach into a file whose tests nobody has seen."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._runs = runs
        self._nights: dict[int, list[_Night]] = {}
        """For each run: all nights of its suite and family."""
        for group in by_suite(runs):
            if all(run.info.kind is RunKind.GATE and run.knows_operators for run in group):
                nights = list(map(_Night, [night.runs for night in nights_of(group)]))
                self._nights |= {id(run): nights for run in group}

    def holds_file_of(self, result: Result) -> bool:
        """Whether some night has the test together with all other tests of its file."""
        run, file = self._runs[result.run], Selector(result.id.file, "", "*")
        return any(
            night.has_all_of(file) and (id(run) in night.run_ids or result.id in night.tests)
            for night in self._nights.get(id(run), ())
        )

    def is_whole(self, when: Clause) -> bool:
        """Whether the runs are whole suites, including `default`, which has most operators."""
        ours = [run for run in self._runs if when.holds(run.info.facts)]
        has_the_bulk = any(run.info.suite == "default" for run in ours) or "suite" in when.as_dict()
        return has_the_bulk and all(
            any(night.has_all_of(EVERY_TEST) for night in self._nights.get(id(run), ()))
            for run in ours
        )


class _Night:
    def __init__(self, runs: Sequence[Run]) -> None:
        self._runs, self.run_ids = runs, set(map(id, runs))
        self.has_all_of = functools.cache(Coverage.of(runs).has_all_of)

    @functools.cached_property
    def tests(self) -> set[TestId]:
        return {record.id for run in self._runs for record in run.records}


class _Results:
    """What each result means for a new entry that would match it."""

    def __init__(
        self, listings: Sequence[Listing], evidence: Evidence, runs: Sequence[Run], table: Table
    ) -> None:
        self._evidence, self._runs, self._table = evidence, runs, table
        self._listings = {id(listing.observation.result): listing for listing in listings}

    def under(self, when: Clause, failures: Sequence[tuple[str, ...]]) -> Iterator[Surveyed]:
        """The results under this condition, each with the position of its errors in `failures`."""
        numbers = {errors: number for number, errors in enumerate(failures)}
        applies = functools.cache(
            lambda run, variant: when.holds(self._runs[run].info.facts.for_variant(variant))
        )
        for result in self._evidence.results:
            if not (result.op or result.dtype) or not applies(result.run, result.variant):
                continue
            if result.status is Status.PASSED and result.id not in self._evidence.by_test:
                yield result.id, OTHER  # This is the case for nearly all results.
            elif listing := self._listings.get(id(result)):
                need = listing.need
                if need.expect is not Expect.SKIP:  # A skip is listed by name, and so wins.
                    is_alike = need.expect is Expect.FAIL and listing.when == when
                    yield result.id, numbers.get(need.errors, OTHER) if is_alike else OTHER
            elif not self._is_beside_the_point(result):
                yield result.id, _number_of(result, numbers)

    def _is_beside_the_point(self, result: Result) -> bool:
        """Whether a `fail` entry with `ops` or `dtypes` would change nothing about the result."""
        if result.status is Status.SKIPPED:
            return True
        if result.status is Status.XFAIL and all(
            attempt.outcome is Outcome.EXPECTED_FAILURE for attempt in result.attempts
        ):
            return True
        if result.status in (Status.XFAIL, Status.DESELECTED):
            expectations = self._table.under(self._runs[result.run].info.facts)
            winners = expectations.winners(result.id, result.variant)
            return bool(winners) and not winners[0].selector.only
        # A pass from before the test broke is no longer among the observations.
        today = self._evidence.by_test.get(result.id)
        is_outdated = today is not None and all(each.result is not result for each in today)
        return is_outdated and result.status is Status.PASSED


def _number_of(result: Result, numbers: dict[tuple[str, ...], int]) -> int:
    """The number of a result's failure. A failure that an entry already excuses has one too."""
    if result.status is not Status.XFAIL:
        return OTHER
    failures = [attempt for attempt in result.attempts if attempt.outcome in CLEAN_FAILURES]
    return numbers.get(steady_errors(failures) or (), numbers.get(_errors_of(result), OTHER))
