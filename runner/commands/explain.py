"""`explain`: which entry applies to a test, and why the others do not."""

from collections.abc import Sequence
from dataclasses import dataclass

from runner.commands.options.single import EarlierRuns, Test
from runner.commands.options.target import TargetOptions
from runner.model.facts import Facts
from runner.model.id_search import find_test
from runner.model.ids import TestId, backend_of
from runner.model.runs import Run, records_of
from runner.support.console import say
from runner.support.errors import ExitStatus
from runner.support.stop import Stop
from runner.table.explanation import explanation, ids_like

EXAMPLE = "explain test_nn.py::TestNN::test_add --fact platform=rocm"


@dataclass(frozen=True, kw_only=True)
class ExplainOptions(TargetOptions):
    test: Test
    run: EarlierRuns = ()


def main(options: ExplainOptions, stop: Stop) -> ExitStatus:
    runs = options.read_runs(options.run, probes=True)
    table = options.load_table(runs, on_sample=options.sample)
    if runs:
        cases = _cases_in_runs(options.test, runs)
    else:
        facts = options.facts_of(runs)
        cases = [(test, facts) for test in ids_like(table, options.test)]
    paragraphs = ["\n".join(explanation(test, table, facts)) for test, facts in cases]
    say("\n\n".join(paragraphs))
    return ExitStatus.PASS


def _cases_in_runs(part: str, runs: Sequence[Run]) -> list[tuple[TestId, Facts]]:
    """The test that `part` means, under each set of facts with which it has a result."""
    test = find_test(part, (record.id for record in records_of(runs)), "the run")
    all_facts = []
    for run in runs:
        for record in run.records:
            if record.id == test:
                backend = backend_of(record.variant) or run.info.facts.backend
                all_facts.append(run.info.facts.updated({"backend": backend}))
    return [(test, facts) for facts in dict.fromkeys(all_facts)]
