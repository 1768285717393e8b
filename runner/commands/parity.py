"""`parity`: the tests that pass on a reference platform and not here, by cause."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from runner.commands.options.single import Paths, one_of_the_formats
from runner.commands.options.table import TableOptions
from runner.compare.parity import compare
from runner.reports.parity import FORMATS
from runner.support.arguments import values
from runner.support.console import note, say
from runner.support.errors import ExitStatus, UserError
from runner.support.stop import Stop

EXAMPLE = "parity rocm-results --reference cuda-results"


@dataclass(frozen=True, kw_only=True)
class ParityOptions(TableOptions):
    paths: Paths
    reference: Annotated[
        Sequence[Path], values("PATH", "the runs or plain JUnit of the reference platform", Path)
    ]
    format: Annotated[str, one_of_the_formats(FORMATS)] = "table"


def main(options: ParityOptions, stop: Stop) -> ExitStatus:
    here, reference = options.read_runs(options.paths), options.read_others(options.reference)
    parity = compare(here, reference, options.load_table(here))
    if not parity.passing_there:
        raise UserError("no test passes on the reference; give --reference a run in which some do")
    for run in (*here, *reference):
        for problem in run.info.problems:
            note(str(problem))
    say("\n".join(FORMATS[options.format](parity)))
    return ExitStatus.PASS
