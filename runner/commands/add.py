"""`add`: from a run's regressions to entries that make the same run pass."""

import dataclasses
import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from runner.commands.options import EditOptions, Into, Paths
from runner.judge.error_text import steady_errors
from runner.judge.findings import cause_of, same_cause
from runner.judge.results import Result, judge_runs
from runner.judge.verdict import DEFAULT_MIN_PASSES, Status
from runner.model.behaviour import Behaviour, behaviour_of
from runner.model.facts import Facts
from runner.model.ids import TestId
from runner.model.records import (
    ABNORMAL_ENDS,
    CLEAN_FAILURES,
    Run,
    RunInfo,
    that_ran,
)
from runner.model.selectors import Expect, Selector
from runner.support.arguments import value
from runner.support.errors import ExitStatus, UserError
from runner.support.files import read_text, shown
from runner.support.stop import Stop
from runner.support.text import count, one_line, some, without_folders
from runner.table.conditions import Clause, Condition
from runner.table.editor import Edits
from runner.table.keyword_parser import keyword_matcher
from runner.table.loader import TableFile, parse_selector
from runner.table.model import EntryFields, Table

EXAMPLE = "add test-results -k conv3d --owner kernels --write"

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
    keyword: Annotated[str, value("EXPR", "only the results whose ids match", str, "-k")] = ""
    reason: Annotated[str, value("TEXT", "the entries' reason (default: the error)")] = ""
    issue: Annotated[str, value("URL", "the entries' issue")] = ""
    owner: Annotated[str, value("NAME", "the entries' owner")] = ""


def main(options: Options, stop: Stop) -> ExitStatus:
    runs = options.read_runs(options.paths)
    platforms = {run.info.facts.platform for run in runs}
    name = platforms.pop() if len(platforms) == 1 else None
    into = options.table_file(options.into, f"{name or 'known'}-failures.yaml")
    today = datetime.date.today().isoformat()
    reason, issue, owner = (text.strip() for text in (options.reason, options.issue, options.owner))
    given = EntryFields(reason, issue=issue, owner=owner, added=today)
    options.apply(*additions(runs, options.load_table(runs), into, given, options.keyword))
    return ExitStatus.PASS


@dataclass(frozen=True)
class _Need:
    """What one result asks of the table."""

    expect: Expect
    errors: tuple[str, ...]
    reason: str


def additions(
    runs: Sequence[Run], table: Table, into: Path, given: EntryFields, keyword: str
) -> tuple[Edits, list[str]]:
    """The new entries, with the `given` fields, and a remark on whatever entries cannot settle."""
    _require_open_file(into, runs)
    results = _current(_chosen(list(judge_runs(runs, table)), keyword), runs)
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
        fields = dataclasses.replace(
            given,
            reason=given.reason or need.reason,
            expect=need.expect,
            errors=need.errors,
            when=when,
        )
        edits.add(into, fields, selectors)
    return edits, list(dict.fromkeys(remarks))


def _chosen(results: list[Result], keyword: str) -> list[Result]:
    if not keyword.strip():
        return results
    try:
        selects = keyword_matcher(keyword)
    except ValueError as error:
        raise UserError(f"-k {keyword}: {error}; write it like 'conv and not 3d'") from None
    chosen = [result for result in results if selects(result.id)]
    if not chosen:
        raise UserError(f"-k {keyword} matches no result; give a part of a test's id")
    return chosen


def _current(results: list[Result], runs: Sequence[Run]) -> list[Result]:
    """Drop the old passes of a test that has since broken, and the old failures of a fixed one."""
    wrong = {result.id for result in results if result.status in _WRONG}
    nights: dict[object, list[Result]] = {}
    for result in results:
        if result.id in wrong and result.status in (*_WRONG, Status.PASSED):
            key = (result.id, result.variant, result.suite, runs[result.run].info.family)
            nights.setdefault(key, []).append(result)
    outdated: set[int] = set()
    for same in nights.values():
        good = [result for result in same if result.status is Status.PASSED]
        bad = [result for result in same if result.status is not Status.PASSED]
        for earlier, later, enough in ((good, bad, 1), (bad, good, DEFAULT_MIN_PASSES)):
            times = [
                [runs[result.run].info.start for result in group] for group in (earlier, later)
            ]
            if earlier and len(later) >= enough and max(times[0]) < min(times[1]):
                outdated.update(map(id, earlier))
    return [result for result in results if id(result) not in outdated]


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
    ran = that_ran(result.attempts)
    outcomes = {attempt.outcome for attempt in ran}
    if result.status is Status.RECOVERED or behaviour_of(ran) is Behaviour.FLAKY:
        return _Need(Expect.FLAKY, (), reason)
    if outcomes & ABNORMAL_ENDS:
        # Skipping a file that only crashes at exit would hide all of its tests.
        has_run = info.has_tests(result.id) and not ran[-1].before_tests
        return _Need(Expect.FLAKY if has_run else Expect.SKIP, (), reason)
    failures = [attempt for attempt in ran if attempt.outcome in CLEAN_FAILURES]
    return _Need(Expect.FAIL, steady_errors(failures) or (), reason)


def _facts(result: Result, runs: Sequence[Run]) -> Facts:
    return runs[result.run].info.facts.for_variant(result.variant)


def _condition(
    result: Result, info: RunInfo, need: _Need, twins: list[tuple[Facts, _Need | None]]
) -> tuple[Clause, _Need]:
    """The platform, and whatever else sets this result apart from others of the same test."""
    facts = info.facts.for_variant(result.variant)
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
