"""What every format shows of a report, put into words once."""

import functools
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from runner.assessment.findings import Finding, FindingGroup, findings_in, results_in
from runner.assessment.report import Report
from runner.compare.comparisons import Labels, compared_with
from runner.judge.verdict import Status
from runner.model.behaviour import Behaviour
from runner.model.changes import Change, urgency
from runner.model.facts import family_label
from runner.model.runs import RunInfo
from runner.operators.kernels.suspects import Suspect, find_suspects
from runner.pytorch.suite_files import how_to_launch
from runner.reports.advice import Advice, NextStep
from runner.reports.packages import missing_packages
from runner.reports.xpass import XpassGroup, xpass_groups
from runner.support.files import shown
from runner.support.text import count, duration, one_line, some


class Presentation(NamedTuple):
    heading: str = ""
    """For a status whose results are listed as findings."""
    junit_tag: str = ""
    """The child element of the test case, unless the result fails the gate."""
    is_always_counted: bool = False
    note: str = ""
    """For a status of whole files: the words of the note that names those files."""


def presentation(status: Status) -> Presentation:
    """A new status is a type error until it has a case here."""
    match status:
        case Status.PASSED:
            return Presentation(is_always_counted=True)
        case Status.XFAIL | Status.FLAKY | Status.DESELECTED | Status.SKIPPED:
            return Presentation(junit_tag="skipped", is_always_counted=True)
        case Status.EMPTY:
            return Presentation(junit_tag="skipped", note="started no test")
        case Status.EXCLUDED:
            return Presentation(junit_tag="skipped", note="excluded by run_test.py")
        case Status.MISSING:
            heading = "Missing: planned or collected, with no result"
            return Presentation(heading, junit_tag="error", is_always_counted=True)
        case Status.RECOVERED:
            return Presentation("Recovered in a new process", junit_tag="flakyFailure")
        case Status.XPASS:
            return Presentation("XPASS")
        case Status.REGRESSION:
            return Presentation("Regressions")


@dataclass(frozen=True)
class FindingSection:
    """The findings of one status."""

    status: Status
    heading: str
    groups: list[FindingGroup]
    steps: list[NextStep]


@dataclass(frozen=True)
class ReportView:
    report: Report
    advice: Advice

    @property
    def heading(self) -> str:
        infos = [run.info for run in self.report.runs]
        machines = machines_of(infos)
        seconds = sum(info.seconds for info in infos)
        labels = some(sorted({info.label for info in infos} - {""}))
        parts = [self.report.title, labels, machines, duration(seconds) if seconds else ""]
        return one_line("   ".join(filter(None, parts)), 1000)

    @property
    def upgrade(self) -> str:
        """Such as `Since torch 2.12: 15 broke, 2 continuing`. Empty unless the release changed."""
        runs = self.report.runs
        comparisons = list(filter(None, map(compared_with, runs)))
        releases = {earlier.facts.release for earlier in comparisons}
        releases -= {"", *(run.info.facts.release for run in runs)}
        if not releases:
            return ""
        changes = _tally_of_changes(findings_in(self.report.groups)) or "nothing broke"
        line = f"Since torch {some(sorted(releases))}: {changes}"
        renames = set().union(*(earlier.renames for earlier in comparisons))
        if renamed := sum(not rename.old.is_file for rename in renames):
            line += f"; {count(renamed, 'test has a new id', 'tests have new ids')}"
        return line

    @functools.cached_property
    def missing_packages(self) -> list[str]:
        return [str(package) for package in missing_packages(self.report)]

    @functools.cached_property
    def sections(self) -> list[FindingSection]:
        statuses = dict.fromkeys(group.status for group in self.report.groups)
        return [self._section(status) for status in statuses]

    def _section(self, status: Status) -> FindingSection:
        groups = self.report.of(status)
        findings = findings_in(groups)
        total = self.report.counts[status]
        amount = f"{total:,}"
        if findings[0].new is not None:  # There is an earlier night to compare with.
            new = sum(finding.new or 0 for finding in findings)
            amount += f": {new:,} new, {total - new:,} continuing"
        heading = f"{presentation(status).heading} ({amount})"
        return FindingSection(status, heading, groups, self.advice.steps(self.report, status))

    @functools.cached_property
    def suspects(self) -> list[Suspect]:
        """The kernels that most likely caused the new regressions."""
        labels, newly_failing = Labels(self.report.runs), []
        for result in results_in(self.report.of(Status.REGRESSION)):
            if labels.of(result) is not Change.CONTINUING:
                newly_failing.append(result)
        return find_suspects(self.report.runs, self.report.results, newly_failing)

    @functools.cached_property
    def xpass_groups(self) -> list[XpassGroup]:
        return xpass_groups(self.report, self.advice)

    @functools.cached_property
    def xpass_group_of(self) -> dict[int, XpassGroup]:
        """By the `id` of a finding."""
        groups = {}
        for group in self.xpass_groups:
            for finding in group.findings:
                groups[id(finding)] = group
        return groups

    @property
    def counts(self) -> dict[str, str]:
        return {
            status.value: f"{self.report.counts[status]:,}"
            for status in Status
            if self.report.counts[status] or presentation(status).is_always_counted
        }

    @functools.cached_property
    def notes(self) -> list[str]:
        notes = []
        for status in Status:
            if self.report.counts[status] and presentation(status).note:
                notes += self._notes_on_files(status)
        return notes + self.report.notes

    def _notes_on_files(self, status: Status) -> list[str]:
        # A test that pytest left out has its own reason, such as "left out by -m 'slow'".
        by_reason: dict[str, dict[str, None]] = {}
        for result in self.report.results:
            if result.status is status:
                reason = result.attempts[-1].message or presentation(status).note
                by_reason.setdefault(reason, {})[result.id] = None
        notes = []
        for reason, names in by_reason.items():
            note = f"{reason}: {some(list(names), 5)}"
            # The other files that need a flag are for other platforms.
            onnx_files = [name for name in names if name.startswith("onnx/") and "::" not in name]
            if status is Status.EXCLUDED and onnx_files:
                note += f"; {how_to_launch(onnx_files)}"
            notes.append(note)
        return notes

    def remarks(self, finding: Finding) -> list[str]:
        """Where and since when a finding occurs."""
        remarks = []
        if len({run.info.suite for run in self.report.runs}) > 1:
            remarks.append(f"in {finding.first.suite}")
        if finding.families:
            remarks.append(f"on {', '.join(finding.families)}")
        if finding.change:
            remarks.append(change_in_words(finding.first.status, finding.change))
        return remarks

    def background(self, finding: Finding) -> list[str]:
        """The finding's past, whose it is, and what its `flaky` entry would need to allow it."""
        past = [*self._past_of(finding), *self.since_the_baseline(finding)]
        return [*past, *ownership(finding), *flaky_remedy(finding)]

    def since_the_baseline(self, finding: Finding) -> list[str]:
        """Such as `broke between llvm-a1 and llvm-b2`, unless the history has said it better.

        A flaky test fails by chance, so the two builds are not to blame.
        """
        if finding.between is None:
            return []
        for timeline in finding.past:
            if timeline.between == finding.between or timeline.state() is Behaviour.FLAKY:
                return []
        verb = "fixed" if finding.first.status is Status.XPASS else "broke"
        return [one_line(f"{verb} {finding.between}")]

    def _past_of(self, finding: Finding) -> list[str]:
        """Where the families differ in their past, the one with the oldest state is named."""
        texts = {str(timeline) for timeline in finding.past}
        if len(texts) < 2:
            return list(texts)
        oldest = min(finding.past, key=lambda timeline: timeline.since.start)
        all_facts = [timeline.since.info.facts for timeline in finding.past]
        family = family_label(oldest.since.info.facts, all_facts)
        return [f"on {family}: {oldest}" if family else str(oldest)]

    def log_of(self, finding: Finding) -> str:
        attempt, folder = finding.first.evidence, self.report.folder_of(finding.first)
        return shown(folder / attempt.log) if attempt and attempt.log else ""


def _tally_of_changes(findings: Sequence[Finding]) -> str:
    """Such as `15 broke, 2 continuing`."""
    tally = Counter[str]()
    for finding in sorted(findings, key=lambda finding: urgency(finding.change)):
        if finding.change:
            tally[change_in_words(finding.first.status, finding.change)] += 1
    return ", ".join(f"{number:,} {words}" for words, number in tally.items())


def change_in_words(status: Status, change: Change) -> str:
    """What broke in an XPASS is the table's expectation. The test itself has started to pass."""
    return "now passing" if (status, change) == (Status.XPASS, Change.BROKE) else change.value


def flaky_remedy(finding: Finding) -> list[str]:
    """The `error` that a `flaky` entry lacks in order to allow the finding, if it lacks one."""
    if not finding.unnamed_errors:
        return []
    errors, entry = finding.unnamed_errors, finding.first.entry
    value = errors[0] if len(errors) == 1 and errors[0].isalpha() else json.dumps(errors)
    return [f"to allow this as flaky, add `error: {one_line(value)}` to the entry of {entry}"]


def ownership(finding: Finding) -> list[str]:
    fields = {"issue": finding.issue, "owner": finding.owner}
    return [f"{name}: {one_line(text)}" for name, text in fields.items() if text]


def machines_of(infos: Sequence[RunInfo]) -> str:
    """Such as `torch 2.13.0   rocm gfx942 x8, rocm gfx950 x8`."""
    builds, machines = [], []
    for info in infos:
        facts = info.facts
        if not facts.torch:
            continue
        builds.append(f"sample torch {facts.torch}" if info.sample else f"torch {facts.torch}")
        devices = f"x{facts.devices}" if facts.devices not in (None, "0") else ""
        words = (facts.platform, facts.arch, devices, *facts.own_words)
        machines.append(" ".join(filter(None, words)))
    if not builds:
        return ""
    return ", ".join(dict.fromkeys(builds)) + "   " + ", ".join(dict.fromkeys(machines))
