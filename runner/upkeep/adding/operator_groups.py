"""Listing failures by operator and dtype, where that is exact and shorter than their names."""

import functools
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

from runner.judge.entry_errors import shared_errors, steady_errors
from runner.judge.results import Result
from runner.judge.verdict import Status
from runner.model.ids import TestId
from runner.model.nights import Night
from runner.model.records import Outcome
from runner.model.runs import RunKind
from runner.model.selectors import EVERY_TEST, Expect, Selector
from runner.table.conditions import Clause
from runner.table.model import Table
from runner.upkeep.adding.areas import OTHER, FailureNumber, Survey, SurveyedResult
from runner.upkeep.adding.boxes import boxes_for
from runner.upkeep.adding.listing import Listing
from runner.upkeep.adding.wanted_entry import WantedEntry, clean_failures
from runner.upkeep.evidence import Evidence
from runner.upkeep.tracks import RecordSource, ResultInRun

_Errors = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class OperatorEntry:
    """An entry with `ops` or `dtypes`, and the listings that this entry covers."""

    selectors: Sequence[Selector]
    listings: Sequence[Listing]


class OperatorGroups:
    """Finds the entries with `ops` or `dtypes` for some listings."""

    def __init__(
        self,
        listings: Sequence[Listing],
        results: Sequence[Result],
        evidence: Evidence,
        table: Table,
    ) -> None:
        """`results` are all those of the evidence's runs."""
        self._listings, self._results = listings, results
        self._evidence, self._table = evidence, table
        self._has_file = functools.cache(self._has_whole_file)
        self._by_result: dict[ResultInRun, Listing] = {}
        self._entries_of: dict[TestId, set[WantedEntry]] = {}
        for listing in listings:
            self._entries_of.setdefault(listing.track.test, set()).add(listing.entry)
            for sighting in listing.track.ran:
                self._by_result[sighting.key] = listing

    def entries(self) -> Iterator[OperatorEntry]:
        """Entries for some of the listings. The others are to be listed by name."""
        by_condition: dict[Clause, list[Listing]] = {}
        by_name: dict[tuple[Clause, WantedEntry], set[TestId]] = {}
        for listing in self._listings:
            if self._is_candidate(listing):
                by_condition.setdefault(listing.when, []).append(listing)
            else:
                by_name.setdefault((listing.when, listing.entry), set()).add(listing.track.test)
        for when, listings in by_condition.items():
            yield from self._entries_under(when, listings, by_name)

    def _entries_under(
        self,
        when: Clause,
        listings: Sequence[Listing],
        by_name: Mapping[tuple[Clause, WantedEntry], Set[TestId]],
    ) -> Iterator[OperatorEntry]:
        by_errors: dict[_Errors, dict[TestId, list[Listing]]] = {}
        for listing in listings:
            by_test = by_errors.setdefault(listing.entry.errors, {})
            by_test.setdefault(listing.track.test, []).append(listing)
        numbers = {errors: number for number, errors in enumerate(by_errors)}
        survey = Survey(self._surveyed(when, numbers), is_whole=self._has_whole_suites(when))
        for errors, by_test in by_errors.items():
            others = by_name.get((when, WantedEntry(Expect.FAIL, errors)), set()) - by_test.keys()
            for box in boxes_for(by_test.keys(), others, survey, numbers[errors]):
                covered = []
                for test in sorted(box.tests):
                    covered += by_test[test]
                yield OperatorEntry(box.selectors, covered)

    def _is_candidate(self, listing: Listing) -> bool:
        track = listing.track
        # Without an `error`, the entry would excuse whatever a later test of the operator does.
        if listing.entry.expect is not Expect.FAIL or not listing.entry.errors:
            return False
        if not (track.test.op or track.test.dtype):
            return False
        # An entry that the test has, or gets for another family, could win over this one.
        if track.latest.winners(self._table) or len(self._entries_of[track.test]) > 1:
            return False
        return any(self._has_file(sighting.source, track.test.file) for sighting in track.sightings)

    def _has_whole_file(self, source: RecordSource, file: str) -> bool:
        """An entry must not reach into a file whose tests nobody has seen."""
        return self._has_all_of(source.night, Selector(file, "", "*"))

    def _has_all_of(self, night: Night, selector: Selector) -> bool:
        is_gate = night.info.kind is RunKind.GATE
        return is_gate and self._evidence.extent.has_all_of(night, selector, by_operator=True)

    def _has_whole_suites(self, when: Clause) -> bool:
        """Whether the runs are whole suites, including `default`, which has most operators."""
        seen, whole = set(), set()
        for night in self._evidence.nights:
            suite_and_family = (night.info.suite, night.info.family)
            if when.holds(night.info.facts) and suite_and_family not in whole:
                seen.add(suite_and_family)
                if self._has_all_of(night, EVERY_TEST):
                    whole.add(suite_and_family)
        has_default = any(suite == "default" for suite, _ in seen)
        return seen == whole and (has_default or "suite" in when.as_dict())

    def _surveyed(
        self, when: Clause, numbers: dict[_Errors, FailureNumber]
    ) -> Iterator[SurveyedResult]:
        """Each result that a new entry with this condition could change, with how it failed."""

        @functools.cache
        def applies(run_number: int, variant: str) -> bool | None:
            return when.holds(self._evidence.runs[run_number].info.facts.for_variant(variant))

        for result in self._results:
            if not (result.op or result.dtype) or not applies(result.run, result.variant):
                continue
            if listing := self._by_result.get((result.run, result.id, result.variant)):
                expect, errors = listing.entry
                if expect is Expect.FAIL and listing.when == when:
                    yield result.id, numbers.get(errors, OTHER)
                elif expect is not Expect.SKIP:  # A skip is listed by name, and so wins.
                    yield result.id, OTHER
            elif result.status is Status.PASSED:
                yield result.id, OTHER  # This is the case for nearly all results.
            elif not self._is_unaffected(result):
                yield result.id, _failure_number(result, numbers)

    def _is_unaffected(self, result: Result) -> bool:
        """Whether a `fail` entry with `ops` or `dtypes` would change nothing about the result."""
        if result.status not in (Status.XFAIL, Status.DESELECTED):
            return result.status is Status.SKIPPED
        outcomes = {attempt.outcome for attempt in result.attempts}
        if result.status is Status.XFAIL and outcomes == {Outcome.EXPECTED_FAILURE}:
            return True
        expectations = self._table.under(self._evidence.runs[result.run].info.facts)
        winners = expectations.winners(result.id, result.variant)
        return bool(winners) and not winners[0].selector.only  # A line with neither list wins.


def _failure_number(result: Result, numbers: dict[_Errors, FailureNumber]) -> FailureNumber:
    """The number of a result's failure. A failure that an entry already excuses has one too."""
    if result.status is not Status.XFAIL:
        return OTHER
    failures = clean_failures(result.attempts)
    shared = numbers.get(shared_errors(failures, result.op), OTHER)
    return numbers.get(steady_errors(failures) or (), shared)
