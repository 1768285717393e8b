"""The results that need attention, grouped by cause."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from runner.judge.baseline import Baseline
from runner.judge.results import Result
from runner.judge.verdict import Status, has_passed
from runner.model.facts import Facts
from runner.model.records import Outcome, Run
from runner.store.outcomes import headline

_SHOWN = (Status.REGRESSION, Status.XPASS, Status.RECOVERED, Status.MISSING)
_NUMBER = re.compile(r"\b0x[0-9a-f]+|(?<![\w.])-?\d[\d.]*(e[-+]?\d+)?|(?<=/tmp)\S+")


@dataclass(frozen=True)
class Finding:
    """One test that needs attention, on one family of machines or on several."""

    results: list[Result]
    families: list[str]
    is_new: bool | None
    """Against the baseline, if there is one."""

    @property
    def first(self) -> Result:
        return self.results[0]


@dataclass(frozen=True)
class FindingGroup:
    status: Status
    cause: str
    findings: list[Finding]


def family_label(facts: Facts, others: Sequence[Facts]) -> str:
    """The fewest facts that tell this family of machines from the others."""
    names = [n for n in ("arch", "os", "python") if len({other.get(n) for other in others}) > 1]
    if len({other.platform for other in others}) > 1:
        names.insert(0, "platform")
    own = [word for word in facts.own_words if any(word not in other.own_words for other in others)]
    return " ".join([*filter(None, map(facts.get, names)), *own])


def cause_of(result: Result) -> str:
    attempt = result.evidence
    if result.status is Status.MISSING or attempt is None:
        return result.id.file
    if attempt.outcome is Outcome.EXPECTED_FAILURE:
        return "fails as PyTorch expects, but the table says pass"
    cause = headline(attempt.message) or attempt.outcome.value.replace("_", " ")
    if result.differs_only_warm:
        how = (
            "passes warm, fails cold"
            if has_passed(result.attempts[0])
            else "fails warm, passes cold"
        )
        return f"{how}: {cause}"
    return cause


def same_cause(cause: str) -> str:
    """Messages that differ only in their numbers have one cause."""
    return _NUMBER.sub("N", cause[:300])


def group_findings(
    results: list[Result], runs: Sequence[Run], baseline: Baseline | None
) -> list[FindingGroup]:
    everyone = [run.info.facts for run in runs]
    labels = [family_label(facts, everyone) for facts in everyone]
    grouped: dict[tuple[Status, str], dict[tuple[str, ...], list[Result]]] = {}
    for result in [result for result in results if result.status in _SHOWN]:
        cause = "" if result.status is Status.XPASS else same_cause(cause_of(result))
        rows = grouped.setdefault((result.status, cause), {})
        rows.setdefault((result.id, result.variant, result.suite, str(result.entry)), []).append(
            result
        )

    def finding(same: list[Result]) -> Finding:
        families = sorted({labels[result.run] for result in same} - {""})
        if baseline is None:
            return Finding(same, families, None)
        known = (baseline.status(runs[r.run].info, r.id, r.variant) is r.status for r in same)
        return Finding(same, families, not all(known))

    groups = [
        FindingGroup(
            status,
            cause_of(next(iter(rows.values()))[0]),
            [finding(same) for same in rows.values()],
        )
        for (status, _), rows in grouped.items()
    ]
    return sorted(
        groups,
        key=lambda group: (
            _SHOWN.index(group.status),
            not _is_recovered_crash(group),
            -len(group.findings),
        ),
    )


def _is_recovered_crash(group: FindingGroup) -> bool:
    return group.status is Status.RECOVERED and group.findings[0].first.has_crashed
