"""`check`: validate the table, and find stale entries."""

import contextlib
import dataclasses
import datetime
import json
import sys
from dataclasses import dataclass
from typing import Annotated

from runner.attempts.job import Settings
from runner.commands.check import stale
from runner.commands.check.contradictions import contradictions, vague_errors
from runner.commands.check.overview import overview, wildcard_counts
from runner.commands.options.editing import EditOptions
from runner.commands.options.single import EarlierRuns, Include, Jobs, one_of_the_formats
from runner.commands.options.target import TargetOptions
from runner.counts.file import read_counts
from runner.execution.listing import list_tests
from runner.model.facts import Facts
from runner.model.runs import Run
from runner.pytorch.suites_yaml import read_suites
from runner.pytorch.target import TargetRequest
from runner.pytorch.tree import TestTree
from runner.support.console import Style, Styled, note, say
from runner.support.document import Diagnostic
from runner.support.errors import ExitStatus
from runner.support.stop import Stop
from runner.support.text import count, some
from runner.table.issues import lines_by_issue
from runner.table.loader import Vocabulary, read_table
from runner.table.model import Expectations, Rule, Table
from runner.upkeep.follow_renames import follow_renames
from runner.upkeep.releases import remarks_on_versions

EXAMPLE = "check --run test-results"


@dataclass(frozen=True, kw_only=True)
class Options(EditOptions, TargetOptions):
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
        issues = [
            {"issue": issue, "lines": [{"file": r.entry.file, "line": r.line} for r in rules]}
            for issue, rules in lines_by_issue(self.table).items()
        ]
        return {
            "version": 1,
            "errors": list(map(dataclasses.asdict, self.errors)),
            "warnings": list(map(dataclasses.asdict, self.warnings)),
            "issues": issues,
        }


def main(options: Options, stop: Stop) -> ExitStatus:
    """With `--format json`, standard output has only the JSON, and the text goes to stderr."""
    with contextlib.redirect_stdout(sys.stderr if options.format == "json" else sys.stdout):
        checked = _check(options, stop)
    if options.format == "json":
        say(json.dumps(checked.as_json(), indent=1))
    return ExitStatus.USAGE if checked.errors else ExitStatus.PASS


def _check(options: Options, stop: Stop) -> _Checked:
    runs = options.read_runs(options.run, probes=True)
    suites_file, errors = read_suites(options.table_folder)
    paths = options.table_paths(runs, on_sample=options.sample)
    table, unreadable = read_table(paths, Vocabulary.of(suites_file, runs))
    counts, damaged_counts = read_counts(options.table_folder)
    table = Table(table.rules, counts)
    errors += damaged_counts
    errors += [*unreadable, *contradictions(table, suites_file.facts)]
    facts, trees = [run.info.facts for run in runs], list[TestTree]()
    warnings = set(vague_errors(table))
    if options.names_a_target:
        suites = options.usable_suites
        target = options.open_target(suites)
        facts += [target.facts_for(suite) for suite in suites_file.suites]
        patterns = {rule.selector.file for rule in stale.rules_under(table, facts)}
        listed = list_tests(target, suites, options.include, patterns, Settings(options.jobs), stop)
        if len(suites) == len(suites_file.suites):  # Otherwise some files are unknown.
            trees = list(dict.fromkeys(map(target.tree_of, suites)))
        if target.facts.platform == target.detected.platform:
            runs += listed
        else:
            gone, unknown = stale.without_device(listed, table, trees)
            warnings.update(gone)
            _say_what_is_unchecked(unknown, table.under(facts[-1]))
    rules = stale.rules_under(table, facts)
    warnings.update(stale.stale_lines(runs, table))
    if trees or not suites_file.roots:
        warnings.update(stale.never_launched(rules, runs, trees))
    _say_problems("error", Style.BAD, errors)
    _say_problems("warning", Style.WARNING, sorted(warnings))
    _say_what_the_version_holds_back(table, facts or [Facts().updated(options.stated_facts)])
    if not errors:
        _rename(options, runs, table)
    _summarise(table, runs, len(errors), len(warnings))
    return _Checked(table, errors, sorted(warnings))


def _say_problems(kind: str, style: Style, problems: list[Diagnostic]) -> None:
    if problems:
        say([*(Styled(f"{p.file}:{p.line}: {kind}: {p.message}", style) for p in problems), ""])


def _say_what_is_unchecked(rules: list[Rule], expectations: Expectations) -> None:
    for remark in expectations.remarks():
        note(remark)
    if rules:
        note(
            f"with no {expectations.facts.platform} device here, {count(len(rules), 'test line')} "
            f"could not be checked ({some([rule.place for rule in rules])}); give a run from such "
            "a machine with --run"
        )


def _say_what_the_version_holds_back(table: Table, facts: list[Facts]) -> None:
    for remark in remarks_on_versions(table, facts):
        say(remark + "\n")


def _rename(options: Options, runs: list[Run], table: Table) -> None:
    followed = follow_renames(runs, table, lambda rule, _: options.owns(rule))
    if remarks := list(followed.remarks):
        options.apply(followed.safe.edits, remarks)
        say("")


def _summarise(table: Table, runs: list[Run], errors: int, warnings: int) -> None:
    blocks = overview(table, datetime.date.today()), wildcard_counts(runs, table)
    for block in filter(None, blocks):
        say(block + "\n")
    size = (
        f"{count(len(table.rules), 'test line')} in {count(len(table.entries), 'entry', 'entries')}"
    )
    say(f"{size}: {count(errors, 'error')}, {count(warnings, 'warning')}")
