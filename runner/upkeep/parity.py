"""`parity`: the tests that pass on a reference platform and not here, by cause."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from enum import Enum

from runner.console import columns
from runner.facts import Facts
from runner.plugin.selectors import file_of, split_id
from runner.reports import markdown
from runner.reports.report import Result, cause_of, judge_runs
from runner.results.records import Kind, Outcome, Run
from runner.table.model import Table
from runner.text import one_line, some
from runner.verdict import Status

VERSION = 1
_DEVICE_CLASS = re.compile(r"(CUDA|XPU|HPU|MPS|NPU|MLU|MUSA|PRIVATEUSE1|CPU)$")
_ACCELERATOR_BACKEND = re.compile(r"(?<=^dist-)(?!gloo|mpi)[^-]+")
_MOST_ROWS = 40


class Cause(str, Enum):
    TABLE = "our table"
    UPSTREAM = "skipped by PyTorch"
    EXCLUDED = "excluded file"
    FAILING = "failing"
    NOT_INSTANTIATED = "not instantiated for this device"
    NOT_RUN = "not run"


@dataclass(frozen=True)
class Gap:
    reference: str
    here: str
    suite: str
    variant: str
    cause: Cause
    detail: str


@dataclass(frozen=True)
class Parity:
    passing_there: int
    gaps: list[Gap]
    files_to_generalise: list[str]
    """Files with tests for the reference's device, and none for ours."""

    @property
    def percentage(self) -> float:
        """Rounded down, so that 100 means all."""
        return (1000 * (self.passing_there - len(self.gaps)) // self.passing_there) / 10

    @property
    def headline(self) -> str:
        both = self.passing_there - len(self.gaps)
        return (
            f"{self.percentage}% parity: {both:,} of the {self.passing_there:,} tests that pass "
            "on the reference pass here"
        )

    def causes(self) -> list[tuple[str, str, str]]:
        counts = Counter((gap.cause, one_line(gap.detail, 120)) for gap in self.gaps)
        ordered = sorted(counts.items(), key=lambda item: (list(Cause).index(item[0][0]), -item[1]))
        return [(cause.value, f"{number:,}", detail) for (cause, detail), number in ordered]


class _Side:
    """One platform's results, under ids that have the device taken out."""

    def __init__(self, runs: Sequence[Run], table: Table, *, by_suite: bool) -> None:
        self.results: dict[tuple[str, str, str], list[Result]] = {}
        self.own: dict[tuple[str, str], Result] = {}
        self.files: set[tuple[str, str]] = set()
        self.device_files: set[str] = set()
        facts = [run.info.facts if run.info.facts.platform else _guess_facts(run) for run in runs]
        for result in judge_runs(runs, table):
            suite, file = result.suite if by_suite else "", file_of(result.id)
            if not runs[result.run].info.selection.keyword:  # or an absent test proves nothing
                self.files.add((suite, file))
            if result.id == file:
                self.own[suite, file] = result
            test = neutral_id(result.id, facts[result.run])
            variant = _ACCELERATOR_BACKEND.sub("accelerator", result.variant)
            # Under its own id too: a CPU test on the reference is the same test here.
            for key in (
                {(suite, test, variant), (suite, result.id, variant)}
                if test != result.id
                else [(suite, test, variant)]
            ):
                self.results.setdefault(key, []).append(result)
            if test != result.id:
                self.device_files.add(file)


def neutral_id(test: str, facts: Facts) -> str:
    """`TestFoo{DEVICE}::test_x_{device}_float32` for `TestFooCUDA::test_x_cuda_float32`."""
    file, cls, name = split_id(test)
    if not name or not facts.device:
        return test
    for ending in facts.device_classes:
        if cls.endswith(ending):
            cls = cls.removesuffix(ending) + "{DEVICE}"
    # Parameters come before the device, and may name other devices; so it is the last mention.
    name = re.sub(rf"^(.*[_\[-]){re.escape(facts.device)}(?![A-Za-z0-9])", r"\1{device}", name)
    return "::".join(filter(None, (file, cls, name)))


def _guess_facts(run: Run) -> Facts:
    """Plain JUnit states no device, but its class names do."""
    endings = Counter(m[1] for r in run.records if (m := _DEVICE_CLASS.search(split_id(r.id)[1])))
    ending = next((name for name, _ in endings.most_common() if name != "CPU"), "CPU")
    if ending == "PRIVATEUSE1":
        names = (split_id(r.id)[2] for r in run.records if split_id(r.id)[1].endswith(ending))
        words = Counter(word for name in names for word in set(name.split("_")[2:]))
        return Facts(platform=words.most_common(1)[0][0] if words else None)
    return Facts(platform=ending.lower())


def _passes(result: Result) -> bool:
    if result.status in (Status.XPASS, Status.RECOVERED):
        last = [a.outcome for a in result.attempts if a.outcome is not Outcome.SKIPPED][-1]
        return last in (Outcome.PASSED, Outcome.UNEXPECTED_SUCCESS)
    return result.status is Status.PASSED


def compare(here: Sequence[Run], reference: Sequence[Run], table: Table) -> Parity:
    by_suite = all(run.info.kind is not Kind.JUNIT for run in (*here, *reference))
    by_suite &= (
        len({run.info.suite for run in here}) > 1 or len({r.info.suite for r in reference}) > 1
    )
    ours, theirs = (
        _Side(here, table, by_suite=by_suite),
        _Side(reference, Table(), by_suite=by_suite),
    )
    reasons = {rule.place: rule.entry.terms.reason for rule in table.rules}
    # For each test that passes there: the keys it goes by, its neutral one first.
    passing: dict[tuple[str, str, str], list[tuple[str, str, str]]] = {}
    for key, results in theirs.results.items():
        for result in filter(_passes, results):
            passing.setdefault((result.suite, result.id, result.variant), []).append(key)
    gaps = []
    for (suite, test, variant), keys in passing.items():
        keys = sorted(set(keys), key=lambda key: key[1] == test)
        twins = next((ours.results[key] for key in keys if key in ours.results), [])
        twin = next((result for result in twins if not _passes(result)), None)
        if twin or not twins:
            place = (keys[0][0], file_of(test))
            cause, detail = _cause(twin or ours.own.get(place), place in ours.files, reasons)
            gaps.append(
                Gap(test, twin.id if twin else "", suite, variant, cause, detail or place[1])
            )
    ran_here = {file for _, file in ours.files} - {
        file for (_, file), own in ours.own.items() if own.status is not Status.EMPTY
    }
    return Parity(len(passing), gaps, sorted((theirs.device_files & ran_here) - ours.device_files))


def _cause(result: Result | None, file_was_run: bool, reasons: dict[str, str]) -> tuple[Cause, str]:
    """`result` is the test's own, or else its file's."""
    if result is None or result.status is Status.EMPTY:
        return (Cause.NOT_INSTANTIATED if file_was_run else Cause.NOT_RUN), ""
    if result.status is Status.SKIPPED:
        return Cause.UPSTREAM, result.attempts[-1].message.partition("\n")[0] or "no reason given"
    if result.entry and result.status in (Status.DESELECTED, Status.XFAIL, Status.FLAKY):
        return Cause.TABLE, reasons[str(result.entry)]
    if result.status is Status.XFAIL:
        return Cause.UPSTREAM, "expected failure"
    if result.status in (Status.EXCLUDED, Status.MISSING):
        return (Cause.EXCLUDED if result.status is Status.EXCLUDED else Cause.NOT_RUN), ""
    return Cause.FAILING, cause_of(result)


def render(parity: Parity, style: str) -> str:
    if style == "json":
        fields = {"version": VERSION, "percentage": parity.percentage, **asdict(parity)}
        return json.dumps(fields, indent=1)
    if style == "csv":
        return _as_csv(parity)
    return "\n".join(_as_markdown(parity) if style == "markdown" else _as_table(parity))


def _as_table(parity: Parity) -> Iterator[str]:
    yield parity.headline
    if rows := parity.causes():
        totals = Counter(gap.cause.value for gap in parity.gaps)
        yield "\n" + columns(((c, f"{n:,}") for c, n in totals.most_common()), ("cause", "tests"))
        largest = sorted(rows, key=lambda row: -int(row[1].replace(",", "")))[:_MOST_ROWS]
        yield "\n" + columns((row for row in rows if row in largest), ("cause", "tests", "detail"))
        yield "\n--format csv lists every test."
    if parity.files_to_generalise:
        yield f"\nFiles with no test for this device: {some(parity.files_to_generalise, 100)}"


def _as_markdown(parity: Parity) -> Iterator[str]:
    yield from (f"## {parity.headline}", "")
    rows = ((cause, number, markdown.code(detail)) for cause, number, detail in parity.causes())
    yield from markdown.table(("Cause", "Tests", "Detail"), rows)
    if parity.files_to_generalise:
        yield from ("", "### Files with no test for this device", "")
        yield from (f"- {markdown.code(file)}" for file in parity.files_to_generalise)


def _as_csv(parity: Parity) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerow(("reference", "here", "suite", "variant", "cause", "detail"))
    for gap in parity.gaps:
        cells = (gap.reference, gap.here, gap.suite, gap.variant, gap.cause.value, gap.detail)
        writer.writerow(_cell(one_line(cell, 1000)) for cell in cells)
    return stream.getvalue().removesuffix("\n")


def _cell(text: str) -> str:
    """A spreadsheet takes a cell that starts with = + - or @ for a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
