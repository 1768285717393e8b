"""The evidence for what `prune` changes, as Markdown for a pull request."""

from collections.abc import Sequence

from runner.judge.verdict import DEFAULT_MIN_PASSES
from runner.model.selectors import Expect
from runner.reports import markdown
from runner.support.text import count
from runner.upkeep.pruning.decisions import Decision
from runner.upkeep.pruning.line_evidence import MIN_PASSES_OF_A_FLAKE


def as_markdown(decisions: Sequence[Decision], min_passes: int | None) -> str:
    changed = [decision for decision in decisions if decision.changes_table]
    kept = [decision for decision in decisions if not decision.changes_table]
    passes = count(min_passes or DEFAULT_MIN_PASSES, "independent pass", "independent passes")
    rule = f"A test counts as fixed after {passes} since its last failure"
    if not min_passes and any(decision.rule.expect is Expect.FLAKY for decision in decisions):
        rule += f", and a flaky test after {MIN_PASSES_OF_A_FLAKE}"
    rows = []
    for decision in (*changed, *kept):
        cells = (str(decision.rule.selector), decision.rule.place, decision.why)
        rows.append((decision.action.value, *map(markdown.code, cells)))
    heading = f"### Evidence for {count(len(changed), 'change')} to the table"
    table = markdown.table(("Decision", "Test", "Line", "Evidence"), rows)
    return "\n".join([heading, "", f"{rule}.", "", *table])
