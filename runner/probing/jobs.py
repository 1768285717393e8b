"""Which tests a probe runs, in which suite."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from runner.attempts.job import Job
from runner.attempts.retries import Repeat
from runner.model.ids import TestId
from runner.model.plan import PlannedFile, digest
from runner.model.records import FAILURES, Record
from runner.model.runs import RunKind, Selection
from runner.model.selector_index import Index
from runner.model.selectors import Expect, OpFilter, Selector, any_glob
from runner.plugin.config import Scope
from runner.pytorch.suites import Suite
from runner.pytorch.target import Target
from runner.support.errors import UserError
from runner.table.model import Rule, Table


@dataclass(frozen=True)
class ProbeScope:
    """What a probe is narrowed to."""

    suites: Sequence[Suite]
    suites_are_named: bool = False
    """If not, a selector is tried in only the first suite that has its file."""
    entries: Sequence[str] = ()
    ids: Sequence[TestId] = ()
    include: Sequence[str] = ()
    keyword: str = ""
    only: OpFilter = field(default_factory=OpFilter)
    kernels: tuple[str, ...] = ()
    repeat: int = 1
    has_every_tree: bool = True
    """If not, a file that none of these suites has may be under the root of another suite."""


def chosen_rules(table: Table, target: Target, suite: Suite, probe: ProbeScope) -> list[Rule]:
    """The rules that switch something off here, under any backend."""
    rules: list[Rule] = []
    for expectations in table.under(target.facts_for(suite.name)).for_every_backend():
        rules += [rule for rule in expectations.rules if rule.expect is not Expect.PASS]
    if probe.entries:
        rules = [rule for rule in rules if any(_is_at(rule, place) for place in probe.entries)]
    return list(dict.fromkeys(rules))


def require_entries(table: Table, entries: Sequence[str]) -> None:
    for place in entries:
        if not any(_is_at(rule, place) for rule in table.rules):
            raise UserError(
                f"--entry {place}: the table has no entry or test there; give FILE:LINE, or FILE"
            )


def _is_at(rule: Rule, place: str) -> bool:
    entry = rule.entry
    places = (rule.place, f"{entry.file}:{entry.line}", entry.file)
    return any(f"/{name}".endswith(f"/{place.removeprefix('./')}") for name in places)


def probe_jobs(target: Target, table: Table, probe: ProbeScope) -> Iterator[Job]:
    """A job for each suite that has something to probe.

    A test is tried only in a suite in which its entry applies: in the first that is its file's
    home, and in each that the user or the entry names.
    """
    tried: set[tuple[Selector, str]] = set()
    for suite in probe.suites:
        index = _wanted(target, table, suite, probe)
        due = set()
        for file in files_to_search(target, table, suite, probe):
            for selector, is_named in index.in_file(file):
                is_first = suite.root or (selector, file) not in tried
                if is_named or (is_first and suite.is_home_of(file)):
                    due.add((selector, file))
        if not suite.root:
            tried |= due
        if due:
            scope = Scope(probe.keyword, sorted({str(selector) for selector, _ in due}))
            yield repeating_job(target, suite, sorted({file for _, file in due}), scope, probe)


def files_to_search(target: Target, table: Table, suite: Suite, probe: ProbeScope) -> list[str]:
    """The suite's own files, and those that it runs on request if they are asked for by name."""
    requested = {*probe.include, *(test.file for test in probe.ids)}
    for rule in chosen_rules(table, target, suite, probe):
        if _is_for(rule, suite):
            requested.add(rule.selector.file)
    files = []
    for file in target.tree_of(suite).files:
        is_included = not probe.include or file in probe.include
        if is_included and suite.phase_for(file) and (suite.is_home_of(file) or file in requested):
            files.append(file)
    return files


def _wanted(
    target: Target, table: Table, suite: Suite, probe: ProbeScope
) -> Index[tuple[Selector, bool]]:
    """The selectors to probe, each with whether the user or its entry asks for this very suite."""
    index: Index[tuple[Selector, bool]] = Index()

    def add(selector: Selector, rules: Sequence[Rule]) -> None:
        is_named = probe.suites_are_named or any(_is_for(rule, suite) for rule in rules)
        index.add(selector, Expect.SKIP, (selector, is_named))

    if not probe.ids:
        for rule in chosen_rules(table, target, suite, probe):
            for selector in rule.selectors_for(target.facts):
                add(selector, [rule])
    for test in probe.ids:
        rules = _rules_for(test, target, table, suite)
        is_listed = any(_rules_for(test, target, table, other) for other in probe.suites)
        if rules or probe.suites_are_named or not is_listed:
            add(Selector.of(test), rules)
    return index


def _rules_for(test: TestId, target: Target, table: Table, suite: Suite) -> list[Rule]:
    """The rules that list a test in a suite which has its file, or which they name."""
    rules = table.under(target.facts_for(suite.name)).winners(test)
    if suite.is_home_of(test.file):
        return rules
    return [rule for rule in rules if _is_for(rule, suite) and suite.phase_for(test.file)]


def _is_for(rule: Rule, suite: Suite) -> bool:
    """Whether the condition of the rule's entry names the suite."""
    return suite.name in rule.entry.condition.values("suite")


def repeating_job(
    target: Target, suite: Suite, files: Sequence[str], scope: Scope, probe: ProbeScope
) -> Job:
    whole_files = [text for text in scope.selectors or () if "::" not in text]

    def again(record: Record) -> bool:
        """Every test is repeated. A file's own result is if it is listed, or if it has failed."""
        if not record.ran or len(record.attempts) >= probe.repeat:
            return False
        if not record.id.is_file or any_glob(whole_files, record.id):
            return True
        return any(attempt.outcome in FAILURES for attempt in record.attempts)

    selection = Selection(
        keyword=probe.keyword,
        ops=probe.only.ops,
        dtypes=probe.only.dtypes,
        kernels=probe.kernels,
        include=tuple(probe.include),
        narrowed=bool(probe.ids or scope.decorated),
        files=digest([files, scope]),
        selectors=tuple(scope.selectors or ()),
    )
    pieces = [PlannedFile(file) for file in files]
    return Job(
        RunKind.PROBE,
        target.for_suite(suite),
        suite,
        pieces,
        retries=Repeat(again),
        scope=replace(scope, ops=probe.only.ops, dtypes=probe.only.dtypes),
        selection=selection,
    )
