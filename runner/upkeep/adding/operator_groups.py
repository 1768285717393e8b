"""Listing failures by operator and dtype, where that is exact and shorter than their names."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from runner.judge.causes import cause_label
from runner.judge.entry_errors import shared_errors, steady_errors
from runner.judge.results import Result
from runner.judge.verdict import Status
from runner.model.ids import TestId
from runner.model.nights import Night
from runner.model.records import CLEAN_FAILURES, Attempt, Outcome
from runner.model.runs import RunKind
from runner.model.selectors import EVERY_TEST, Expect, Selector
from runner.table.conditions import Clause
from runner.table.model import Table
from runner.upkeep.adding.areas import OTHER, Survey, Surveyed
from runner.upkeep.adding.boxes import boxes_for
from runner.upkeep.adding.listings import Listing
from runner.upkeep.adding.wanted_entry import WantedEntry, current_attempts
from runner.upkeep.evidence import Evidence
from runner.upkeep.tracks import Source

_Errors = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class OperatorEntry:
    """An entry with `ops` or `dtypes`, and the listings that this entry covers."""

    selectors: Sequence[Selector]
    listings: Sequence[Listing]


def with_shared_errors(listings: Sequence[Listing]) -> list[Listing]:
    """Give one `error` and one reason to the failures that differ only in an operator's name."""
    groups: dict[tuple[_Errors, Clause], list[Listing]] = {}
    for listing in listings:
        if listing.entry.expect is Expect.FAIL and not listing.serves_others:
            failures = _clean_failures(current_attempts(listing.track))
            errors = shared_errors(failures, listing.track.test.op) or listing.entry.errors
            groups.setdefault((errors, listing.when), []).append(listing)
    shared: dict[Listing, Listing] = {}
    for (errors, _), group in groups.items():
        if len({listing.entry for listing in group}) > 1:
            entry = WantedEntry(Expect.FAIL, errors)
            reason = cause_label((listing.reason, listing.track.test.op) for listing in group)
            for listing in group:
                shared[listing] = Listing(listing.track, entry, listing.when, reason)
    return [shared.get(listing, listing) for listing in listings]


def _clean_failures(attempts: Sequence[Attempt]) -> list[Attempt]:
    return [attempt for attempt in attempts if attempt.outcome in CLEAN_FAILURES]


class OperatorGroups:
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
        self._by_result: dict[tuple[int | None, TestId, str], Listing] = {}
        for listing in listings:
            for sighting in listing.track.ran:
                self._by_result[sighting.source.number, sighting.test, sighting.variant] = listing

    def entries(self) -> Iterator[OperatorEntry]:
        """Entries for some of the listings. The others are to be listed by name."""
        candidates: dict[Clause, dict[_Errors, dict[TestId, list[Listing]]]] = {}
        for listing in filter(self._is_candidate, self._listings):
            by_test = candidates.setdefault(listing.when, {}).setdefault(listing.entry.errors, {})
            by_test.setdefault(listing.track.test, []).append(listing)
        for when, groups in candidates.items():
            survey = Survey(self._surveyed(when, list(groups)), is_whole=self._is_whole(when))
            for failure, by_test in enumerate(groups.values()):
                for box in boxes_for(by_test.keys(), survey, failure):
                    covered = [listing for test in sorted(box.tests) for listing in by_test[test]]
                    yield OperatorEntry(box.selectors, covered)

    def _is_candidate(self, listing: Listing) -> bool:
        track = listing.track
        # Without an `error`, the entry would excuse whatever a later test of the operator does.
        if listing.entry.expect is not Expect.FAIL or not listing.entry.errors:
            return False
        # An entry that the test already has could win over the new one.
        if not (track.test.op or track.test.dtype) or track.latest.winners(self._table):
            return False
        return any(self._has_file(sighting.source, track.test.file) for sighting in track.sightings)

    def _has_whole_file(self, source: Source, file: str) -> bool:
        """An entry must not reach into a file whose tests nobody has seen."""
        return self._has_all_of(source.night, Selector(file, "", "*"))

    def _has_all_of(self, night: Night, selector: Selector) -> bool:
        is_gate = night.info.kind is RunKind.GATE
        return is_gate and self._evidence.extent.has_all_of(night, selector, by_operator=True)

    def _is_whole(self, when: Clause) -> bool:
        """Whether the runs are whole suites, including `default`, which has most operators."""
        is_whole: dict[tuple[str, object], bool] = {}
        for night in self._evidence.nights:
            if when.holds(night.info.facts):
                place = (night.info.suite, night.info.family)
                is_whole[place] = is_whole.get(place) or self._has_all_of(night, EVERY_TEST)
        has_the_bulk = any(suite == "default" for suite, _ in is_whole) or "suite" in when.as_dict()
        return has_the_bulk and all(is_whole.values())

    def _surveyed(self, when: Clause, failures: Sequence[_Errors]) -> Iterator[Surveyed]:
        """The results under this condition, each with the position of its errors in `failures`."""
        numbers, runs = {errors: n for n, errors in enumerate(failures)}, self._evidence.runs
        applies = functools.cache(
            lambda run, variant: when.holds(runs[run].info.facts.for_variant(variant))
        )
        for result in self._results:
            if not (result.op or result.dtype) or not applies(result.run, result.variant):
                continue
            if listing := self._by_result.get((result.run, result.id, result.variant)):
                expect, errors = listing.entry
                if expect is not Expect.SKIP:  # A skip is listed by name, and so wins.
                    is_alike = expect is Expect.FAIL and listing.when == when
                    yield result.id, numbers.get(errors, OTHER) if is_alike else OTHER
            elif result.status is Status.PASSED:
                yield result.id, OTHER  # This is the case for nearly all results.
            elif not self._is_beside_the_point(result):
                yield result.id, _number_of(result, numbers)

    def _is_beside_the_point(self, result: Result) -> bool:
        """Whether a `fail` entry with `ops` or `dtypes` would change nothing about the result."""
        if result.status not in (Status.XFAIL, Status.DESELECTED):
            return result.status is Status.SKIPPED
        outcomes = {attempt.outcome for attempt in result.attempts}
        if result.status is Status.XFAIL and outcomes == {Outcome.EXPECTED_FAILURE}:
            return True
        expectations = self._table.under(self._evidence.runs[result.run].info.facts)
        winners = expectations.winners(result.id, result.variant)
        return bool(winners) and not winners[0].selector.only


def _number_of(result: Result, numbers: dict[_Errors, int]) -> int:
    """The number of a result's failure. A failure that an entry already excuses has one too."""
    if result.status is not Status.XFAIL:
        return OTHER
    failures = _clean_failures(result.attempts)
    shared = numbers.get(shared_errors(failures, result.op), OTHER)
    return numbers.get(steady_errors(failures) or (), shared)
