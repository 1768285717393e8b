"""Reading one JUnit file as PyTorch's pytest writes it."""

import contextlib
import functools
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from defusedxml import DTDForbidden
from defusedxml.ElementTree import parse
from junitparser import JUnitXml, JUnitXmlError

from runner.model.ids import TestId
from runner.model.records import Attempt
from runner.store.junit_ids import id_of_case, launched_file
from runner.store.outcomes import Incident, IncidentKind, attempt_from, split_off_fixtures

MAX_XML_BYTES = 2**30
# The properties in which torchgate's own junit.xml says that it is not the whole of its suite.
NARROWED, PARTIAL = "torchgate.narrowed", "torchgate.partial"
_SHARED_FIXTURE = re.compile(r"\b(?:in|def) (?:setUp|tearDown)(Class|Module)\b")
_RESULTS = ("failure", "error", "skipped")
_RERUNS = ("rerun", "rerunFailure", "rerunError", "flakyFailure", "flakyError")


class BrokenReport(Exception):
    """Why a file is not a whole JUnit report."""


class OtherXml(BrokenReport):
    """The file is whole, but of another kind, such as a report of coverage."""


@dataclass
class JUnitReport:
    attempts: dict[TestId, list[Attempt]] = field(default_factory=dict)
    """A test that PyTorch skipped because an earlier test had failed has no attempt."""
    timestamp: str = ""
    flaw: str = ""
    """Why the report may lack results, if it may."""
    narrowed: list[str] = field(default_factory=list)


@dataclass(slots=True)
class _Case:
    """All `<testcase>` elements with one id: teardown errors and reruns each add one."""

    reruns: list[Incident] = field(default_factory=list)
    incidents: list[Incident] = field(default_factory=list)
    seconds: float = 0.0
    concluded: bool = False
    """Whether there is a last result. Reruns alone say only that the test was to run again."""


def read_junit(path: Path, file: str = "") -> JUnitReport:
    """`file` is the test file that was launched, if the caller knows it."""
    report = JUnitReport()
    cases: dict[TestId, _Case] = {}
    file = file or launched_file(path)
    document = _parse(path)
    report.timestamp = next((suite.timestamp for suite in document), None) or ""
    # junitparser hides `<rerun>`, which is not standard, so the cases are read from its elements.
    root = document._elem
    for element in root.iter("testcase"):
        if element.get("name"):
            _add(cases.setdefault(id_of_case(element, file), _Case()), element)
        else:
            report.flaw = "ends in an interrupted test"
    if _has_unexplained_failures(root, cases.values()):
        report.flaw = "counts failures that none of its test cases has"
    report.attempts = _attempts_of(cases)
    for stated in root.iterfind("testsuite/properties/property"):
        if stated.get("name") == NARROWED:
            report.narrowed.append(stated.get("value", ""))
        elif stated.get("name") == PARTIAL:
            report.flaw = stated.get("value", "")
    return report


def _has_unexplained_failures(root: ElementTree.Element, cases: Iterable[_Case]) -> bool:
    """Whether a `<testsuite>` says that something failed, although none of the cases did."""
    for case in cases:
        if any(incident.is_failure for incident in case.incidents + case.reruns):
            return False
    for suite in root.iter("testsuite"):
        has_counted_some = suite.get("failures", "0") != "0" or suite.get("errors", "0") != "0"
        if has_counted_some or suite.find("error") is not None:
            return True
    return False


def _attempts_of(cases: Mapping[TestId, _Case]) -> dict[TestId, list[Attempt]]:
    """The attempts of each test, and of each file in which a shared fixture failed."""
    attempts: dict[TestId, list[Attempt]] = {}
    of_files: dict[TestId, list[Incident]] = {}
    for test, case in cases.items():
        executions = [attempt_from([incident], 0.0) for incident in case.reruns]
        own, of_fixtures = split_off_fixtures(case.incidents)
        if case.concluded:
            executions.append(attempt_from(own, case.seconds))
        attempts[test] = [attempt for attempt in executions if attempt]
        if of_fixtures:
            of_files.setdefault(TestId(test.file), []).extend(of_fixtures)
    for file, incidents in of_files.items():
        if fault := attempt_from(incidents, 0.0):
            attempts.setdefault(file, []).append(fault)
    return attempts


def _parse(path: Path) -> JUnitXml:
    try:
        if path.stat().st_size > MAX_XML_BYTES:
            raise BrokenReport(f"it is over the limit of {MAX_XML_BYTES >> 30} GiB")
        return JUnitXml.fromfile(str(path), parse_func=functools.partial(parse, forbid_dtd=True))
    except DTDForbidden:
        raise BrokenReport("it has a DOCTYPE, which could expand without limit") from None
    except JUnitXmlError:
        raise OtherXml("it is XML, but not JUnit") from None
    except (OSError, ValueError, LookupError, ElementTree.ParseError) as error:
        raise BrokenReport(f"it is empty, cut short or not XML ({error})") from None


def _add(case: _Case, element: ElementTree.Element) -> None:
    with contextlib.suppress(ValueError):
        seconds = float(element.get("time", 0))
        case.seconds += seconds if math.isfinite(seconds) else 0
    results = [_incident(child) for child in element if child.tag in _RESULTS]
    reruns = [_incident(child) for child in element if child.tag in _RERUNS]
    case.incidents += results
    case.reruns += reruns
    has_passed_later = any(child.tag.startswith("flaky") for child in element)
    case.concluded |= bool(results) or has_passed_later or not reruns


def _incident(element: ElementTree.Element) -> Incident:
    kind = element.tag if element.tag in _RESULTS else "failure"
    if kind == "skipped" and element.get("type") == "pytest.xfail":
        kind = "xfail"
    message, trace = element.get("message", ""), element.text or ""
    fixture = _SHARED_FIXTURE.search(trace) if kind == "error" else None
    scope = fixture[1].lower() if fixture else ""
    when = "teardown" if message.startswith("failed on teardown") else ""
    return Incident(IncidentKind(kind), message, trace, scope, when)
