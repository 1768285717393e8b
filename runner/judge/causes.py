"""The line that says why a result needs attention."""

from runner.judge.results import Result
from runner.judge.verdict import Status
from runner.model.behaviour import has_passed
from runner.model.messages import headline
from runner.model.records import Outcome, that_count
from runner.model.shortcuts import named


def cause_of(result: Result) -> str:
    attempt = result.evidence
    if result.status is Status.MISSING or attempt is None:
        return result.id.file
    if attempt.outcome is Outcome.EXPECTED_FAILURE:
        return "fails as PyTorch expects, but the table says pass"
    cause = headline(attempt.message) or attempt.outcome.value.replace("_", " ")
    if shortcuts := result.shortcuts_to_blame:
        verb = "passes" if has_passed(that_count(result.attempts)[0]) else "fails"
        return f"{verb} only with {named(shortcuts)}: {cause}"
    return cause
