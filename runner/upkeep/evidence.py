"""What stored runs say about each line of the table."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from runner.facts import Facts, minor_version
from runner.plugin.orders import backend_of
from runner.plugin.selectors import Expect, glob
from runner.reports.completeness import by_suite, is_whole
from runner.results.records import NOT_RUN, Attempt, Kind, Outcome, Record, Run
from runner.table.model import Rule, Table


@dataclass
class Tally:
    """One test, under one set of facts and one variant."""

    test: str
    facts: Facts
    passes: int = 0
    failures: list[Attempt] = field(default_factory=list)
    """Every attempt that ran and was not a plain pass."""

    def is_fixed(self, min_passes: int) -> bool:
        return self.passes >= min_passes and not self.failures


@dataclass
class Evidence:
    tallies: dict[tuple[str, str, Facts], Tally] = field(default_factory=dict)
    runs: set[str] = field(default_factory=set)
    is_complete: bool = False
    """Whether some run shows every test that the rule names."""

    def by_test(self) -> dict[str, list[Tally]]:
        tests: dict[str, list[Tally]] = {}
        for tally in self.tallies.values():
            tests.setdefault(tally.test, []).append(tally)
        return tests


def gather(runs: Sequence[Run], table: Table) -> dict[Rule, Evidence]:
    """`runs` must hold each run once."""
    found: dict[Rule, Evidence] = {}
    for group in by_suite(runs):
        whole = is_whole(group)
        for run in group:
            expectations = table.under(run.info.facts)
            touched = set()
            for record in run.records:
                for rule in expectations.for_variant(record.variant).index.matches(record.id):
                    if rule.expect is not Expect.PASS and (
                        record.attempts
                        or rule.expect is not Expect.SKIP
                        or run.info.kind is Kind.PROBE
                    ):
                        _count(found.setdefault(rule, Evidence()), run, record)
                        touched.add(rule)
            for rule in touched:
                found[rule].is_complete |= whole and _shows_all_of(run, rule)
    return found


def _count(evidence: Evidence, run: Run, record: Record) -> None:
    facts = run.info.facts
    # Nightly builds and patch releases of one version are evidence for the same thing.
    context = Facts(
        facts.platform,
        facts.arch,
        facts.os,
        facts.suite,
        backend_of(record.variant),
        torch=minor_version(facts.torch) or None,
        runtime=minor_version(facts.runtime) or None,
    )
    tally = evidence.tallies.setdefault(
        (record.id, record.variant, context), Tally(record.id, context)
    )
    passes = sum(attempt.outcome is Outcome.PASSED for attempt in record.attempts)
    # A gate confirms an XPASS at once on the same machine, which says little about flakiness.
    tally.passes += passes if run.info.kind is Kind.PROBE else min(passes, 1)
    tally.failures += [a for a in record.attempts if a.outcome not in (*NOT_RUN, Outcome.PASSED)]
    evidence.runs.add(run.info.id)


def _shows_all_of(run: Run, rule: Rule) -> bool:
    info, selection = run.info, run.info.selection
    if info.kind is Kind.JUNIT or info.problems or selection.keyword:
        return False
    spelt = {str(selector) for selector in rule.spelt_for(info.facts)}
    if info.kind is Kind.PROBE and not spelt <= set(selection.selectors):
        return False
    if "*" not in rule.selector.file:
        return True
    # It may name tests in files that this run left out, or that did not get as far as collecting.
    unknown = [
        r
        for r in run.records
        if r.is_file and glob(rule.selector.file, r.id) and not r.is_uneventful
    ]
    return not (selection.include or selection.narrowed or unknown) and (
        info.kind is Kind.PROBE or _is_within_suite(run, rule)
    )


def _is_within_suite(run: Run, rule: Rule) -> bool:
    """An ordinary run of one suite says nothing of the files that only other suites have."""
    in_distributed = rule.selector.file.startswith("distributed/")
    return run.info.suite == (
        "distributed" if in_distributed else "default"
    ) and not rule.selector.file.startswith("*")
