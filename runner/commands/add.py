"""`add`: from a run's regressions to entries that make the same run pass."""

import datetime
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.commands.options import EditOptions, Into, Paths
from runner.judge.findings import cause_of, same_cause
from runner.judge.results import Result, judge_runs
from runner.judge.verdict import Status
from runner.model.facts import Facts
from runner.model.ids import TestId, backend_of
from runner.model.records import (
    ABNORMAL_ENDS,
    CLEAN_FAILURES,
    NOT_RUN,
    Attempt,
    Outcome,
    Run,
    RunInfo,
)
from runner.model.selectors import Expect, Selector
from runner.store.outcomes import headline
from runner.support.errors import ExitStatus, UserError
from runner.support.files import read_text, shown
from runner.support.stop import Stop
from runner.support.text import count, one_line, some, without_folders
from runner.table.conditions import Clause, Condition
from runner.table.editor import Edits
from runner.table.loader import TableFile, parse_selector
from runner.table.model import EntryFields, Table

# Paths, addresses, numbers, random names, and characters that JUnit spells differently.
_VOLATILE = re.compile(
    r"(?<![\w.])(?:[A-Za-z]:\\|/)[^\s:'\"]+|\b0x[0-9a-fA-F]+"
    r"|(?<![A-Za-z_\d])-?\d[\d.,]*(?:e[-+]?\d+)?"
    r"|\b(?=[a-z_]*\d)(?:tmp\w+|[0-9a-z]{12,})\b|#x[0-9A-F]+|[^ -~]"
)
_LONGEST_ERROR = 120
_WRONG = (Status.REGRESSION, Status.RECOVERED, Status.XPASS)
_SUITE_SWITCHES = (
    "PYTORCH_TEST_WITH_SLOW",
    "PYTORCH_TEST_WITH_DYNAMO",
    "PYTORCH_TEST_WITH_INDUCTOR",
)


@dataclass(frozen=True, kw_only=True)
class Options(EditOptions):
    paths: Paths
    into: Into = None


def main(options: Options, stop: Stop) -> ExitStatus:
    runs = options.read_runs(options.paths)
    platforms = {run.info.facts.platform for run in runs}
    name = platforms.pop() if len(platforms) == 1 else None
    into = options.table_file(options.into, f"{name or 'known'}-failures.yaml")
    today = datetime.date.today().isoformat()
    options.apply(*additions(runs, options.load_table(runs), into, today))
    return ExitStatus.PASS


@dataclass(frozen=True)
class _Need:
    """What one result asks of the table."""

    expect: Expect
    errors: tuple[str, ...]
    reason: str


def stable_error(message: str) -> str:
    """A part of a message's first line that will be the same next time."""
    pieces = [
        piece.strip(" ,:;([{='\"").lstrip(")]} ")
        for piece in _VOLATILE.split(headline(message)[:1000])
    ]
    first, longest = pieces[0], max(pieces, key=len)
    # The first piece has the exception's type, but may have little else.
    best = first if len(first.partition(": ")[2]) >= 12 or len(longest) < 20 else longest
    return best[:_LONGEST_ERROR].strip() if len(best) > 3 else ""


def steady_errors(attempts: Sequence[Attempt]) -> tuple[str, ...] | None:
    """If all attempts fail cleanly and alike: an `error` for each failing part, or none at all."""
    if not attempts or any(attempt.outcome not in CLEAN_FAILURES for attempt in attempts):
        return None
    errors = tuple(dict.fromkeys(map(stable_error, attempts[-1].messages)))
    messages = (message for attempt in attempts for message in attempt.messages)
    if not all(any(error in message for error in errors) for message in messages):
        return None
    return errors if all(errors) else ()


def additions(runs: Sequence[Run], table: Table, into: Path, today: str) -> tuple[Edits, list[str]]:
    """The new entries, and a remark on whatever entries cannot settle."""
    _require_open_file(into, runs)
    results = list(judge_runs(runs, table))
    needs = {index: need for index, r in enumerate(results) if (need := _need(r, runs[r.run].info))}
    ids = {results[index].id for index in needs}
    twins: dict[str, list[tuple[Facts, _Need | None]]] = {}
    for index, result in enumerate(results):
        if result.id in ids and result.status in (*_WRONG, Status.PASSED):
            twins.setdefault(result.id, []).append((_facts(result, runs), needs.get(index)))
    groups: dict[tuple[Expect, object, Clause], tuple[_Need, list[Selector]]] = {}
    edits, remarks = Edits(), list(_remarks(results))
    for index, need in needs.items():
        result = results[index]
        info = runs[result.run].info
        when, need = _condition(result, info, need, twins[result.id])
        if (selector := _selector(result.id, remarks)) is None:
            continue
        for rule in table.under(info.facts).winners(result.id, result.variant):
            is_same_line = (rule.selector, rule.entry.condition) == (selector, Condition((when,)))
            if is_same_line and rule.expect is not need.expect:
                edits.remove(rule)  # it would never apply again
        key = (need.expect, need.errors or same_cause(need.reason), when)
        groups.setdefault(key, (need, []))[1].append(selector)
    for (_, _, when), (need, selectors) in groups.items():
        edits.add(
            into, EntryFields(need.reason, need.expect, need.errors, when, added=today), selectors
        )
    return edits, list(dict.fromkeys(remarks))


def _require_open_file(path: Path, runs: Sequence[Run]) -> None:
    condition = TableFile(path, read_text(path).text).condition if path.exists() else Condition()
    for run in runs:
        if not condition.holds(run.info.facts):
            raise UserError(
                f"no entry in {shown(path)} applies to {shown(run.folder)}, as "
                f"{condition.obstacle(run.info.facts)}; name another file with --into"
            )


def _selector(test: TestId, remarks: list[str]) -> Selector | None:
    if "*" in test:
        remarks.append(f"the * in {test} is a wildcard in the table, and may cover other tests")
    try:
        return parse_selector(test)
    except ValueError as error:
        remarks.append(f"not listed, so list it yourself with a wildcard: {error}")
        return None


def _need(result: Result, info: RunInfo) -> _Need | None:
    if result.status not in _WRONG or (result.status is Status.XPASS and result.entry):
        return None
    if result.differs_only_warm and not info.strict:
        return None
    if result.status is Status.XPASS:
        return _Need(Expect.PASS, (), "Passes here, although PyTorch expects it to fail")
    reason = one_line(without_folders(cause_of(result)), 160).strip()
    ran = [attempt for attempt in result.attempts if attempt.outcome not in NOT_RUN]
    outcomes = {attempt.outcome for attempt in ran}
    if result.status is Status.RECOVERED or Outcome.PASSED in outcomes:
        return _Need(Expect.FLAKY, (), reason)
    if outcomes & ABNORMAL_ENDS:
        # Skipping a file that only crashes at exit would hide all of its tests.
        has_run = info.has_tests(result.id) and not ran[-1].before_tests
        return _Need(Expect.FLAKY if has_run else Expect.SKIP, (), reason)
    failures = [attempt for attempt in ran if attempt.outcome in CLEAN_FAILURES]
    return _Need(Expect.FAIL, steady_errors(failures) or (), reason)


def _facts(result: Result, runs: Sequence[Run]) -> Facts:
    return runs[result.run].info.facts.updated({"backend": backend_of(result.variant)})


def _condition(
    result: Result, info: RunInfo, need: _Need, twins: list[tuple[Facts, _Need | None]]
) -> tuple[Clause, _Need]:
    """The platform, and whatever else sets this result apart from others of the same test."""
    facts = info.facts.updated({"backend": backend_of(result.variant)})
    names = ["platform", "backend"]
    file = info.files.get(result.id.file)
    is_compiled = file is not None and not {"--inductor", "--dynamo"}.isdisjoint(file.flags)
    if is_compiled or any(name in info.environment for name in _SUITE_SWITCHES):
        names.append("suite")

    def rivals() -> list[tuple[Facts, _Need | None]]:
        return [
            (other, theirs)
            for other, theirs in twins
            if all(other.get(name) == facts.get(name) or not facts.get(name) for name in names)
            if theirs is None or theirs.expect is not need.expect
        ]

    for name in ("suite", "arch", "os", *facts.own):
        if any(other.get(name) != facts.get(name) for other, _ in rivals()):
            names.append(name)
    if rivals() and need.expect is not Expect.SKIP:  # no fact tells them apart
        need = _Need(Expect.FLAKY, (), need.reason)
    return Clause.of({name: [value] for name in names if (value := facts.get(name))}), need


def _remarks(results: Sequence[Result]) -> Iterator[str]:
    if missing := sum(result.status is Status.MISSING for result in results):
        yield f"{count(missing, 'missing result')} cannot be listed; finish the run with --resume"
    if fixed := sorted({str(r.entry) for r in results if r.status is Status.XPASS and r.entry}):
        yield f"XPASS is settled by removing a line, which `add` never does: {some(fixed, 10)}"
