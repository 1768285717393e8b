"""What each test of a line still needs from the table, now that there is evidence about it."""

import dataclasses
from collections.abc import Mapping, Sequence

from runner.judge.entry_errors import steady_errors
from runner.model.ids import TestId
from runner.model.records import Attempt, Outcome
from runner.model.selectors import Expect, Selector
from runner.table.model import EntryFields, Rule, TableLine
from runner.upkeep.pruning.line_evidence import LineEvidence
from runner.upkeep.pruning.narrowing import fixed_region, unproven_facts, within, without
from runner.upkeep.tracks import Track, passes_in

Fates = Mapping[TestId, EntryFields | None]
"""For each of a rule's tests: the fields under which it stays listed, or None if it goes."""


def fates_of(
    line: LineEvidence, min_passes: int | None, *, skip_to_fail: bool
) -> tuple[Fates, list[TableLine]]:
    """What becomes of each of the line's tests, and the `pass` lines that some need besides."""
    rule, fields = line.rule, line.rule.entry.fields
    fates: dict[TestId, EntryFields | None] = {}
    pass_lines = []
    for test, tracks in line.by_test.items():
        if rule.selector.only and all(map(_is_left_to_pytorch, tracks)):
            continue  # Otherwise a test that never runs would keep nearly every operator listed.
        fixed, unfixed = line.fixed_and_unfixed(tracks, min_passes)
        region = fixed_region(rule, fixed, unfixed)
        fate = without(fields, region, unfixed)

        if any(map(_surprises_pytorch, tracks)):
            # Wherever the test loses its line, it needs `expect: pass` instead.
            if fate is None:
                fate = as_pass(rule)
            elif fate != fields and not (rule.selector.has_wildcard or rule.selector.only):
                pass_lines.append(TableLine(within(as_pass(rule), region or {}), Selector.of(test)))
            else:
                fate = fields
        elif skip_to_fail and fate == fields:
            fate = _as_failure(line, tracks, min_passes) or fields
        fates[test] = fate
    return fates, pass_lines


def _is_left_to_pytorch(track: Track) -> bool:
    """Whether PyTorch skips the test or expects it to fail, so that it needs no entry."""
    is_expected = all(attempt.outcome is Outcome.EXPECTED_FAILURE for attempt in track.failures)
    return track.was_tried and is_expected and not passes_in(track.ran)


def _surprises_pytorch(track: Track) -> bool:
    """Whether the test passes where PyTorch expects a failure."""
    for sighting in track.ran:
        if any(attempt.outcome is Outcome.UNEXPECTED_SUCCESS for attempt in sighting.attempts):
            return True
    return False


def as_pass(rule: Rule, reason: str = "") -> EntryFields:
    """The fields of the rule's entry, with `expect: pass`."""
    fields = rule.entry.fields
    reason = reason or fields.reason
    return dataclasses.replace(fields, reason=reason, expect=Expect.PASS, errors=())


def _as_failure(
    line: LineEvidence, tracks: Sequence[Track], min_passes: int | None
) -> EntryFields | None:
    """The fields of a `fail` entry, if the line is a skip whose test always fails in one way."""
    rule = line.rule
    if rule.expect is not Expect.SKIP or unproven_facts(rule, [track.facts for track in tracks]):
        return None
    failures: list[Attempt] = []
    for track in tracks:
        if passes_in(track.ran) or len(track.failures) < line.passes_needed(track, min_passes):
            return None
        failures += track.failures
    errors = steady_errors(failures)
    if errors is None:
        return None
    return dataclasses.replace(rule.entry.fields, expect=Expect.FAIL, errors=errors)
