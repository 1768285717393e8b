"""Which issues the table cites, so that a team can keep its tracker in step."""

from runner.model.selectors import Expect
from runner.table.editor import Edits
from runner.table.model import Rule, Table


def lines_by_issue(table: Table) -> dict[str, list[Rule]]:
    """Each issue that an entry cites, with the test lines of all entries that cite it."""
    lines: dict[str, list[Rule]] = {}
    for rule in table.rules:
        if issue := rule.entry.fields.issue:
            lines.setdefault(issue, []).append(rule)
    return lines


def settled_by(edits: Edits, table: Table) -> list[str]:
    """The issues that have a failing test now, and have none in any file after the edits."""
    before = _with_failing_tests(table)
    return sorted(before - _with_failing_tests(edits.applied_to(table))) if before else []


def _with_failing_tests(table: Table) -> set[str]:
    failing = (rule for rule in table.rules if rule.expect is not Expect.PASS)
    return {issue for rule in failing if (issue := rule.entry.fields.issue)}
