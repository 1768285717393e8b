"""What to do about tests that pass although they are expected to fail."""

from collections.abc import Sequence
from dataclasses import dataclass

from runner.assessment.findings import Finding, findings_in, results_of
from runner.assessment.report import Report
from runner.judge.verdict import Status
from runner.model.changes import Change
from runner.model.facts import family_label
from runner.model.records import Place
from runner.reports.advice import Advice
from runner.reports.keywords import is_after_upgrade, keyword_to_prune, tests_to_prune
from runner.support.text import some
from runner.upkeep.pruning.advice import LineAdvice
from runner.upkeep.pruning.decisions import Action

PYTORCH_EXPECTS_IT = "PyTorch expects it to fail"

_LINES = "<lines>"


@dataclass(frozen=True)
class XpassGroup:
    """The XPASS findings of one entry that one step settles."""

    reason: str
    findings: list[Finding]
    words: str
    command: str
    """Empty if the step is an edit by hand."""

    @property
    def cause(self) -> str:
        return f"Passes now: {self.reason}"

    @property
    def remedy(self) -> str:
        return f"{self.words}: {self.command}" if self.command else self.words


@dataclass(frozen=True)
class _Remedy:
    words: str
    """They have `_LINES` in place of the table's lines."""
    prune_options: tuple[str, ...] | None = None
    """The options of `prune`, if that command shows the edit."""
    needs_add: bool = False
    """Whether `add` makes the edit."""


def xpass_groups(report: Report, advice: Advice) -> list[XpassGroup]:
    findings = findings_in(report.of(Status.XPASS))
    if not findings:
        return []
    entries = {Place(rule.entry.file, rule.line): rule.entry for rule in report.table.rules}
    by_remedy: dict[tuple[Place | None, str, _Remedy], list[Finding]] = {}
    for finding in findings:
        start_of_entry, reason = None, PYTORCH_EXPECTS_IT
        if finding.first.entry:
            entry = entries[finding.first.entry]
            start_of_entry, reason = Place(entry.file, entry.line), entry.fields.reason
        key = (start_of_entry, reason, _remedy(report, finding))
        by_remedy.setdefault(key, []).append(finding)

    groups = []
    prunable = tests_to_prune(report)
    for (_, reason, remedy), members in by_remedy.items():
        command = ""
        if remedy.needs_add:
            command = advice.accept(report, results_of(members))
        elif remedy.prune_options is not None:
            keyword = keyword_to_prune(members, prunable)
            selection = ["-k", keyword] if keyword else []
            command = advice.prune(report.runs, *selection, *remedy.prune_options)
        words = remedy.words.replace(_LINES, _lines_of(members))
        groups.append(XpassGroup(reason, members, words, command))
    return groups


def _lines_of(findings: Sequence[Finding]) -> str:
    places = {finding.first.entry for finding in findings if finding.first.entry}
    return some([str(place) for place in sorted(places, key=lambda place: place.line)], 8)


def _remedy(report: Report, finding: Finding) -> _Remedy:
    if finding.first.entry and finding.is_flaky:
        return _Remedy(f"list it as flaky, in place of {_LINES}", needs_add=True)
    if finding.line_advice and not finding.line_advice.is_spent:
        return _as_prune_would(report, finding, finding.line_advice)
    if finding.first.entry:
        return _Remedy(f"remove {_LINES}")
    return _Remedy("list it as `expect: pass`", needs_add=True)


def _as_prune_would(report: Report, finding: Finding, advice: LineAdvice) -> _Remedy:
    """For a line that `prune` would not simply remove: it is unproven, or needed elsewhere."""
    options = () if advice.is_proven else ("--min-passes", "1")
    if advice.if_trusted.action is Action.REMOVED:
        why = advice.decision.why
        words = f"`prune` keeps {_LINES} for now ({why}); if you know of a fix, see the edit"
        return _Remedy(words, options)
    places = set()
    for track in advice.failing:
        where = family_label(track.facts, advice.facts) or track.variant or track.facts.suite
        places.add(f"on {where}" if track.test == finding.first.id else "for other tests")
    why = f"still fails {' and '.join(sorted(places))}" if places else "may be needed elsewhere"
    if not advice.if_trusted.changes_table:
        return _Remedy(f"`prune` keeps {_LINES}, because it {why}; narrow the line yourself")
    if finding.change is Change.BROKE and is_after_upgrade(report, finding.first):
        # An upgrade is `run` and then `add`, which narrows the line just as `prune` would.
        return _Remedy(f"narrow {_LINES}, because it {why}", needs_add=True)
    return _Remedy(f"narrow {_LINES}, because it {why}; to see the edit", options)
