"""What stored runs say about each line of the table."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from runner.judge.completeness import by_suite, is_whole
from runner.judge.verdict import has_passed
from runner.model.facts import Facts, minor_version
from runner.model.ids import TestId, backend_of, is_distributed
from runner.model.records import FAILURES, NOT_RUN, Attempt, Outcome, Record, Run, RunKind
from runner.model.selectors import Expect, glob
from runner.table.model import Rule, Table


@dataclass
class Tally:
    """One test, under one set of facts and one variant."""

    test: TestId
    facts: Facts
    passes: int = 0
    failures: list[Attempt] = field(default_factory=list)
    """Every attempt that ran and did not pass."""
    surprises_pytorch: bool = False
    """Whether it passes although PyTorch expects it to fail, and so needs `expect: pass`."""

    def is_fixed(self, min_passes: int) -> bool:
        return self.passes >= min_passes and not self.failures


@dataclass
class Evidence:
    tallies: dict[tuple[str, str, Facts], Tally] = field(default_factory=dict)
    runs: set[str] = field(default_factory=set)
    is_complete: bool = False
    """Whether the runs show every test that the rule names."""

    @property
    def facts(self) -> list[Facts]:
        return [tally.facts for tally in self.tallies.values()]

    def by_test(self) -> dict[TestId, list[Tally]]:
        tests: dict[TestId, list[Tally]] = {}
        for tally in self.tallies.values():
            tests.setdefault(tally.test, []).append(tally)
        return tests


def gather(runs: Sequence[Run], table: Table) -> dict[Rule, Evidence]:
    """For each rule under which something ran: the tests for which it wins. Give each run once."""
    found: dict[Rule, Evidence] = {}
    for run in runs:
        expectations = table.under(run.info.facts)
        files = {record.id.file: record for record in run.records if record.id.is_file}
        for record in run.records:
            for rule in expectations.winners(record.id, record.variant):
                if rule.expect is not Expect.PASS:
                    _count(
                        found.setdefault(rule, Evidence()),
                        run,
                        record,
                        files.get(record.id.file),
                    )
    whole = [run for group in by_suite(runs) if is_whole(group) for run in group]
    for rule, evidence in found.items():
        suites = {run.info.suite for run in whole if _shows_its_part_of(run, rule)}
        evidence.is_complete = bool(suites) and _suites_needed(rule) <= suites
    return {rule: evidence for rule, evidence in found.items() if evidence.runs}


def _count(evidence: Evidence, run: Run, record: Record, file: Record | None) -> None:
    facts = run.info.facts
    # Nightly builds and patch releases of one version are evidence for the same thing.
    versions = {name: minor_version(facts.get(name)) for name in ("torch", "runtime", "python")}
    context = facts.updated(
        {"backend": backend_of(record.variant), **{k: v for k, v in versions.items() if v}}
    )
    key = (record.id, record.variant, context)
    tally = evidence.tallies.setdefault(key, Tally(record.id, context))
    passes = sum(map(has_passed, record.attempts))
    # A gate confirms an XPASS at once on the same machine, which says little about flakiness.
    tally.passes += passes if run.info.kind is RunKind.PROBE else min(passes, 1)
    tally.failures += [a for a in record.attempts if not (a.outcome in NOT_RUN or has_passed(a))]
    tally.surprises_pytorch |= any(a.outcome is Outcome.UNEXPECTED_SUCCESS for a in record.attempts)
    if file and file is not record and record.ran:  # it may be why its file crashes at exit
        tally.failures += [attempt for attempt in file.attempts if attempt.outcome in FAILURES]
    if record.attempts:
        evidence.runs.add(run.info.id)


def _shows_its_part_of(run: Run, rule: Rule) -> bool:
    """Whether a run has a record of every test of its suite that the rule names."""
    info, selection = run.info, run.info.selection
    if info.kind is RunKind.JUNIT or info.problems or selection.keyword:
        return False
    spelt = {str(selector) for selector in rule.selectors_for(info.facts)}
    if info.kind is RunKind.PROBE and not spelt <= set(selection.selectors):
        return False
    files = [name for name in info.files if glob(rule.selector.file, name)]
    if "*" in rule.selector.file and (selection.include or selection.narrowed):
        return False
    uncollected = {
        r.id for r in run.records if r.id.is_file and not (r.is_uneventful or info.has_tests(r.id))
    }
    # A file that was never collected may hold more, unless the rule is about the file itself.
    return bool(files) and (not rule.selector.name or uncollected.isdisjoint(files))


def _suites_needed(rule: Rule) -> set[str]:
    """Between them, default and distributed have every file that a wildcard can mean."""
    pattern = rule.selector.file
    if "*" not in pattern or rule.entry.condition.values("suite"):
        return set()
    if is_distributed(pattern):
        return {"distributed"}
    return (
        {"default", "distributed"}
        if "distributed/".startswith(pattern.partition("*")[0])
        else {"default"}
    )
