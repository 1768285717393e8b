"""`junit.xml`: one case for each result, failing exactly where the gate fails.

It is written as a stream. A tree of a million cases would take a gigabyte.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from runner.assessment.findings import findings_in
from runner.assessment.report import Report, caveats
from runner.judge.causes import cause_of
from runner.judge.results import Result
from runner.judge.verdict import FINDINGS, Status
from runner.model.coverage import Coverage
from runner.model.ids import TestId
from runner.reports.view import ownership, presentation
from runner.store.junit import NARROWED, PARTIAL
from runner.support.text import one_line, printable

_FAILING = ("failure", "flakyFailure")
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"})
_needs_no_escaping = re.compile(r"[ !#-%'-;=?-~]*").fullmatch
"""Printable ASCII without `"&<>`, as nearly every id is."""

_ResultId = tuple[int, TestId, str]
"""The number of a result's run, its id and its variant."""


class _FindingCase(NamedTuple):
    """What the test case of a finding says beside its status."""

    tag: str
    ownership: Sequence[str]


def lines(report: Report, results: Sequence[Result]) -> Iterator[str]:
    """`results` are the report's results, with their long messages cut."""
    findings = _finding_cases(report)
    totals = _totals(report, findings.values())
    yield f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites {totals}>\n'
    yield f'<testsuite name="{_text(report.title + caveats([report]))}" {totals}>\n'
    yield from _properties(report)
    yield from _test_cases(results, findings, _class_prefixes(report))
    for number, problem in enumerate(report.problems, 1):
        error = f'<error type="incomplete" message="{_text(one_line(problem, 2000))}"/>'
        yield f'<testcase classname="torchgate" name="problem {number}">{error}</testcase>\n'
    yield "</testsuite>\n</testsuites>\n"


def _finding_cases(report: Report) -> dict[_ResultId, _FindingCase]:
    cases = {}
    for finding in findings_in(report.groups):
        for result in finding.results:
            case = _FindingCase(_tag_of_finding(report, result), ownership(finding))
            cases[result.run, result.id, result.variant] = case
    return cases


def _test_cases(
    results: Sequence[Result], findings: dict[_ResultId, _FindingCase], prefixes: Sequence[str]
) -> Iterator[str]:
    tags = {status: presentation(status).junit_tag for status in Status}
    for result in results:
        test = result.id
        file, cls, name = (test if _needs_no_escaping(test) else TestId(_text(test))).segments
        if result.variant:
            name = f"{name} [{_text(result.variant)}]"
        classname = f"{file}::{cls}" if cls else file
        seconds = result.attempts[-1].seconds if result.attempts else 0
        start = (
            f'<testcase classname="{prefixes[result.run]}{classname}" name="{name or file}" '
            f'file="{file}" time="{seconds}"'
        )
        if result.status in FINDINGS:
            finding = findings[result.run, test, result.variant]
            yield f"{start}>{_child(finding.tag, result, finding.ownership)}</testcase>\n"
        elif tag := tags[result.status]:
            yield f"{start}>{_child(tag, result)}</testcase>\n"
        else:
            yield f"{start}/>\n"


def _totals(report: Report, findings: Iterable[_FindingCase]) -> str:
    """The attributes of `<testsuite>`. Each problem counts as a case with an error."""
    totals = Counter(finding.tag for finding in findings)
    totals["error"] += len(report.problems)
    for status, number in report.counts.items():
        if status not in FINDINGS:
            totals[presentation(status).junit_tag] += number
    return (
        f'tests="{len(report.results) + len(report.problems)}" failures="{totals["failure"]}" '
        f'errors="{totals["error"]}" skipped="{totals["skipped"]}"'
    )


def _class_prefixes(report: Report) -> list[str]:
    """For each run: its suite, after its family if the report has several families."""
    if len({run.info.family for run in report.runs}) > 1:
        return [_text("-".join(run.info.family) + f".{run.info.own_name}.") for run in report.runs]
    return [_text(f"{run.info.own_name}.") for run in report.runs]


def _tag_of_finding(report: Report, result: Result) -> str:
    """A regression or XPASS that `--new-only` forgives is shown as an expected failure is."""
    if report.fails_the_gate(result):
        return "failure"
    return presentation(result.status).junit_tag or "skipped"


def _properties(report: Report) -> Iterator[str]:
    """Tell a reader who has only this file that its run was less than the whole suite."""
    pairs = [(NARROWED, cause) for cause in report.narrowed_by]
    if Coverage.of(report.runs).falls_short_of(None):
        pairs.append((PARTIAL, "is from a run that was narrowed to less than its plan"))
    if pairs:
        elements = (f'<property name="{name}" value="{_text(value)}"/>' for name, value in pairs)
        yield f"<properties>{''.join(elements)}</properties>\n"


def _child(tag: str, result: Result, whose: Sequence[str] = ()) -> str:
    """The element inside a `<testcase>`, such as `<failure>` or `<skipped>`."""
    attempt, status = result.evidence, result.status.value
    message = status
    if tag in _FAILING and attempt:
        message = f"{status}: {cause_of(result)}"
    elif attempt and attempt.message:
        message = f"{status}: {attempt.message}"
    if result.entry:
        message += f" ({result.entry})"
    body = _text(attempt.message) if attempt and tag in _FAILING else ""
    message = "; ".join([one_line(message), *whose])
    return f'<{tag} type="{status}" message="{_text(message)}">{body}</{tag}>'


def _text(text: str) -> str:
    return text if _needs_no_escaping(text) else printable(text).translate(_ESCAPES)
