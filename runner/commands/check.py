"""`check`: validate the table, and find stale entries."""

import contextlib
import dataclasses
import datetime
import json
import sys
from dataclasses import dataclass, field
from typing import Annotated

from runner.attempts.job import Settings
from runner.commands.options.editing import EditOptions
from runner.commands.options.single import EarlierRuns, Include, Jobs, one_of_the_formats
from runner.commands.options.target import TargetOptions
from runner.counts.file import read_counts
from runner.execution.listing import list_tests
from runner.model.facts import Facts
from runner.model.runs import Run
from runner.pytorch.suite_files import require_every_pattern
from runner.pytorch.suites_yaml import SuitesFile, read_suites
from runner.pytorch.target import TargetRequest
from runner.pytorch.tree import TestTree
from runner.reports.table_overview import overview, wildcard_counts
from runner.support.console import Style, Styled, note, say
from runner.support.document import Diagnostic
from runner.support.errors import ExitStatus
from runner.support.stop import Stop
from runner.support.text import count, some
from runner.table.issues import lines_by_issue
from runner.table.loader import Vocabulary, read_table
from runner.table.model import Expectations, Rule, Table
from runner.upkeep.checking.contradictions import contradictions, vague_errors
from runner.upkeep.checking.stale_lines import stale_lines
from runner.upkeep.checking.unlaunched_files import never_launched
from runner.upkeep.checking.without_device import check_without_device
from runner.upkeep.follow_renames import follow_renames
from runner.upkeep.releases import remarks_on_versions

EXAMPLE = "check --run test-results"


@dataclass(frozen=True, kw_only=True)
class CheckOptions(EditOptions, TargetOptions):
    run: EarlierRuns = ()
    include: Include = ()
    jobs: Jobs = None
    format: Annotated[str, one_of_the_formats(("table", "json"))] = "table"

    @property
    def request(self) -> TargetRequest:
        return dataclasses.replace(super().request, needs_devices=False)


@dataclass(frozen=True)
class _Checked:
    table: Table
    errors: list[Diagnostic]
    warnings: list[Diagnostic]

    def as_json(self) -> dict[str, object]:
        issues = []
        for issue, rules in lines_by_issue(self.table).items():
            lines = [{"file": rule.entry.file, "line": rule.line} for rule in rules]
            issues.append({"issue": issue, "lines": lines})
        return {
            "version": 1,
            "errors": list(map(dataclasses.asdict, self.errors)),
            "warnings": list(map(dataclasses.asdict, self.warnings)),
            "issues": issues,
        }


@dataclass
class _Collected:
    """What collecting the tests of a checkout adds to the given runs."""

    facts: list[Facts] = field(default_factory=list)
    """Those of each suite."""
    trees: list[TestTree] = field(default_factory=list)
    """Empty unless they have the files of every suite."""
    runs: list[Run] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)


def main(options: CheckOptions, stop: Stop) -> ExitStatus:
    """With `--format json`, standard output has only the JSON, and the text goes to stderr."""
    with contextlib.redirect_stdout(sys.stderr if options.format == "json" else sys.stdout):
        checked = _check(options, stop)
    if options.format == "json":
        say(json.dumps(checked.as_json(), indent=1))
    return ExitStatus.USAGE if checked.errors else ExitStatus.PASS


def _check(options: CheckOptions, stop: Stop) -> _Checked:
    runs = options.read_runs(options.run, probes=True)
    suites_file, errors = read_suites(options.table_folder)
    paths = options.table_paths(runs, on_sample=options.sample)
    table, errors_in_table = read_table(paths, Vocabulary.of(suites_file, runs))
    counts, errors_in_counts = read_counts(options.table_folder)
    table = Table(table.rules, counts)
    errors += [*errors_in_counts, *errors_in_table, *contradictions(table, suites_file.facts)]

    facts = [run.info.facts for run in runs]
    collected = _Collected()
    if options.names_a_target:
        collected = _collect(options, suites_file, table, facts, stop)
    facts += collected.facts
    runs += collected.runs
    warnings = {*vague_errors(table), *collected.warnings, *stale_lines(runs, table)}
    if collected.trees or not suites_file.roots:
        warnings.update(never_launched(table.rules_under(facts), runs, collected.trees))

    _say_problems("error", Style.BAD, errors)
    _say_problems("warning", Style.WARNING, sorted(warnings))
    for remark in remarks_on_versions(table, facts or [Facts().updated(options.stated_facts)]):
        say(remark + "\n")
    if not errors:
        _follow_renames(options, runs, table)
    _summarise(table, runs, len(errors), len(warnings))
    return _Checked(table, errors, sorted(warnings))


def _collect(
    options: CheckOptions,
    suites_file: SuitesFile,
    table: Table,
    facts_of_runs: list[Facts],
    stop: Stop,
) -> _Collected:
    """Collect the tests of the files that the table names."""
    suites = options.usable_suites
    target = options.open_target(suites)
    names = {suite.name for suite in suites}
    for suite in suites_file.gates.values():
        if suite.name in names:  # A part has the name of its parent.
            require_every_pattern(target.tree_of(suite), suite)
    collected = _Collected(facts=[target.facts_for(suite) for suite in suites_file.suites])
    all_facts = [*facts_of_runs, *collected.facts]
    patterns = {rule.selector.file for rule in table.rules_under(all_facts)}
    listings = list_tests(target, suites, options.include, patterns, Settings(options.jobs), stop)
    if len(suites) == len(suites_file.suites):
        collected.trees = list(dict.fromkeys(map(target.tree_of, suites)))
    if target.facts.platform == target.detected.platform:
        collected.runs = listings
    else:
        collected.warnings, unchecked = check_without_device(listings, table, collected.trees)
        _say_what_is_unchecked(unchecked, table.under(all_facts[-1]))
    return collected


def _say_problems(kind: str, style: Style, problems: list[Diagnostic]) -> None:
    lines = [f"{problem.file}:{problem.line}: {kind}: {problem.message}" for problem in problems]
    if lines:
        say([*(Styled(line, style) for line in lines), ""])


def _say_what_is_unchecked(rules: list[Rule], expectations: Expectations) -> None:
    for remark in expectations.remarks():
        note(remark)
    if rules:
        note(
            f"with no {expectations.facts.platform} device here, {count(len(rules), 'test line')} "
            f"could not be checked ({some([rule.place for rule in rules])}); give a run from such "
            "a machine with --run"
        )


def _follow_renames(options: CheckOptions, runs: list[Run], table: Table) -> None:
    followed = follow_renames(runs, table, lambda rule, _: options.owns(rule))
    if remarks := list(followed.remarks):
        options.apply(followed.safe.edits, remarks)
        say("")


def _summarise(table: Table, runs: list[Run], errors: int, warnings: int) -> None:
    blocks = overview(table, datetime.date.today()), wildcard_counts(runs, table)
    for block in filter(None, blocks):
        say(block + "\n")
    lines = count(len(table.rules), "test line")
    entries = count(len(table.entries), "entry", "entries")
    say(f"{lines} in {entries}: {count(errors, 'error')}, {count(warnings, 'warning')}")
