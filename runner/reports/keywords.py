"""The `-k` that keeps a suggested `add` or `prune` to the findings that its label names."""

from collections.abc import Sequence
from typing import NamedTuple

from runner.assessment.findings import Finding, findings_in
from runner.assessment.report import Report
from runner.compare.comparisons import compared_with
from runner.judge.results import Result
from runner.judge.verdict import Status
from runner.model.ids import TestId
from runner.model.keyword_parser import keyword_for

_LONGEST_KEYWORD = 2000


class _Expression(NamedTuple):
    """A `-k` expression for as many of some tests as fit into it."""

    text: str
    has_all: bool


def keyword_to_accept(report: Report, results: Sequence[Result]) -> str:
    """Selects these results, which have one status, and no other finding.

    It is empty if `add` needs none. If no expression of a sane length selects them all, it selects
    the first few.
    """
    status = results[0].status
    chosen = list(dict.fromkeys(result.id for result in results))
    chosen_ids = set(chosen)
    others = []
    for finding in findings_in(report.groups):
        if finding.first.id not in chosen_ids and _can_be_listed(report, finding):
            others.append(finding)
    other_ids = list(dict.fromkeys(finding.first.id for finding in others))
    # `add` lists a single flake only if a -k selects it.
    is_needed = any(not _is_single_flake(report, finding) for finding in others)
    if not is_needed and status is not Status.RECOVERED:
        return ""
    for_chosen = _any_of(chosen, but_not=other_ids)
    for_others = _any_of(other_ids, but_not=chosen)
    # Regressions are selected by leaving the others out, so that `add` counts every file too.
    if for_others.has_all and (status is Status.REGRESSION or not for_chosen.has_all):
        return f"not ({for_others.text})" if for_others.text else ""
    return for_chosen.text


def tests_to_prune(report: Report) -> list[TestId]:
    """The listed tests that have not failed in the report, whose lines `prune` might change."""
    tests: dict[TestId, None] = {}
    for result in report.results:
        if result.entry and result.status not in (Status.XFAIL, Status.REGRESSION):
            tests[result.id] = None
    return list(tests)


def keyword_to_prune(findings: Sequence[Finding], prunable: Sequence[TestId]) -> str:
    """Selects these findings, and no other of the `prunable` tests. Empty if there is no other."""
    chosen = dict.fromkeys(finding.first.id for finding in findings)
    others = [test for test in prunable if test not in chosen]
    if not others:
        return ""
    for_chosen = _any_of(list(chosen), but_not=others)
    if for_chosen.has_all:
        return for_chosen.text
    for_others = _any_of(others, but_not=list(chosen))
    return f"not ({for_others.text})" if for_others.has_all else for_chosen.text


def is_after_upgrade(report: Report, result: Result) -> bool:
    run = report.runs[result.run]
    earlier = compared_with(run)
    return earlier is not None and earlier.facts.release != run.info.facts.release


def _can_be_listed(report: Report, finding: Finding) -> bool:
    result = finding.first
    if result.status is Status.XPASS:
        return result.entry is None or finding.is_flaky or is_after_upgrade(report, result)
    return result.status is not Status.MISSING


def _is_single_flake(report: Report, finding: Finding) -> bool:
    is_single = finding.first.status is Status.RECOVERED and len(finding.results) == 1
    return is_single and not report.fails_the_gate(finding.first)


def _any_of(tests: Sequence[TestId], but_not: Sequence[TestId]) -> _Expression:
    terms: list[str] = []
    for test in tests:
        term = _term_for(test, but_not)
        if terms and sum(map(len, terms)) + len(term) > _LONGEST_KEYWORD:
            break
        terms.append(term)
    return _Expression(" or ".join(terms), has_all=len(terms) == len(tests))


def _term_for(test: TestId, but_not: Sequence[TestId]) -> str:
    """`-k` matches substrings, so a term must leave out by name each other test that it matches."""
    term = keyword_for(test)
    words = term.lower().split(" and ")
    if test.is_file:  # One word leaves out all of the file's tests, however many they are.
        term += " and not ::"
        but_not = [other for other in but_not if other.is_file]
    for other in but_not:
        if all(word in other.lower() for word in words):
            term += f" and not ({keyword_for(other)})"
    return term
