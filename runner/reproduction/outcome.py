"""What came of running a recorded result again."""

from collections.abc import Sequence
from typing import NamedTuple

from runner.judge.verdict import Status, Verdict, judge
from runner.model.ids import ResultKey, TestId
from runner.model.messages import headline
from runner.model.records import FAILURES, Attempt, Record, that_count
from runner.model.runs import Run
from runner.reproduction.recorded_result import RecordedResult
from runner.store.folder import LOGS
from runner.support.errors import UserError
from runner.support.files import shown
from runner.support.text import count, one_line
from runner.table.model import Table

_MOST_MESSAGE_LINES = 40


class Conclusion(NamedTuple):
    verdict: Verdict
    """FAIL if the test fails here, or is an XPASS."""
    summary: str
    details: Sequence[str] = ()
    """The lines that are printed before the verdict."""


def outcome(original: RecordedResult, run: Run, table: Table) -> Conclusion:
    if run.info.problems:
        return Conclusion(Verdict.INCOMPLETE, run.info.problems[0].what)
    record = _record_in(run, original)
    if not record.ran:
        why = "no result"
        if record.attempts:
            why = record.attempts[0].message or record.attempts[0].outcome.value
        return Conclusion(Verdict.INCOMPLETE, f"it does not run here ({one_line(why)})")
    failures = [attempt for attempt in record.attempts if attempt.outcome in FAILURES]
    winners = table.under(run.info.facts).winners(record.id, record.variant)
    is_xpass = any(judge([attempt], winners) is Status.XPASS for attempt in record.attempts)
    tried = len(that_count(record.attempts))
    summary = f"{len(failures)} of {count(tried, 'attempt')} failed ({len(failures) / tried:.0%})"
    if is_xpass:
        summary += ", which is an XPASS"
    verdict = Verdict.FAIL if failures or is_xpass else Verdict.PASS
    return Conclusion(verdict, summary, _quoted(failures[-1], run) if failures else ())


def _record_in(run: Run, original: RecordedResult) -> Record:
    records = {record.key: record for record in run.records}
    if original.record.key in records:
        return records[original.record.key]
    of_file = records.get(ResultKey(TestId(original.file)))
    cause = headline(of_file.attempts[-1].message) if of_file and of_file.attempts else ""
    why = f" ({cause})" if cause else ""
    raise UserError(
        f"{original.name} is not collected on this machine{why}; see the differences above, and "
        f"{shown(run.folder / LOGS)}"
    )


def _quoted(failure: Attempt, run: Run) -> list[str]:
    lines = failure.message[:20_000].splitlines()[:_MOST_MESSAGE_LINES]
    return ["", *map(one_line, lines), "", f"log: {shown(run.folder / failure.log)}"]
