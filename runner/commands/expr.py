"""`expr`: the table's skips as a plain `-k`, for use with no plugin."""

from dataclasses import dataclass

from runner.commands.options.single import EarlierRuns, Include
from runner.commands.options.target import TargetOptions
from runner.model.ids import file_name
from runner.model.runs import records_of
from runner.support.console import note, say
from runner.support.errors import ExitStatus
from runner.support.stop import Stop
from runner.table.plain_keyword import plain_expression

EXAMPLE = "expr --fact platform=rocm --include test_nn"


@dataclass(frozen=True, kw_only=True)
class ExprOptions(TargetOptions):
    run: EarlierRuns = ()
    include: Include = ()


def main(options: ExprOptions, stop: Stop) -> ExitStatus:
    runs = options.read_runs(options.run, probes=True)
    expectations = options.load_table(runs, on_sample=options.sample).under(options.facts_of(runs))
    tests = [record.id for record in records_of(runs)]
    expression = plain_expression(expectations, list(map(file_name, options.include)), tests)
    for caveat in expression.caveats:
        note(caveat)
    say(expression.text)
    return ExitStatus.PASS
