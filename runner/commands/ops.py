"""`ops`: support by operator and dtype, and the fixes that would win the most tests."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

from runner.commands.options.single import EarlierRuns, Paths, one_of_the_formats
from runner.commands.options.table import TableFolderOptions
from runner.judge.completeness import narrowed_by
from runner.model.runs import Run, records_of
from runner.operators.kernels.untested import untested_kernels
from runner.operators.scorecard import Scorecard, scorecard
from runner.operators.unrecorded import with_known_operators
from runner.reports.scorecard import FORMATS, kernel_list
from runner.support.arguments import flag
from runner.support.console import note, say
from runner.support.errors import ExitStatus
from runner.support.files import shown
from runner.support.stop import Stop
from runner.support.text import count, some

EXAMPLE = "ops test-results --format markdown"


@dataclass(frozen=True, kw_only=True)
class OpsOptions(TableFolderOptions):
    paths: Paths
    run: EarlierRuns = ()
    format: Annotated[str, one_of_the_formats(FORMATS)] = "table"
    untested: Annotated[
        bool, flag("list the backend's kernels that no passing test calls, by the runs' record")
    ] = False


def main(options: OpsOptions, stop: Stop) -> ExitStatus:
    runs = options.read_others(options.paths)
    if options.untested:
        return _list_untested(runs, options.format)
    if options.run:
        runs = with_known_operators(runs, options.read_others(options.run))
    card = scorecard(records_of(runs))
    for remark in _caveats(runs, card):
        note(remark)
    say("\n".join(FORMATS[options.format](card)))
    return ExitStatus.PASS


def _list_untested(runs: Sequence[Run], format_name: str) -> ExitStatus:
    kernels, registered = untested_kernels(runs)
    note(f"no passing test calls {len(kernels):,} of the {count(registered, 'registered kernel')}")
    if causes := narrowed_by(runs):
        note(f"the runs were narrowed by {some(causes, 4)}, so a kernel may have other tests")
    say(kernel_list(kernels, format_name))
    return ExitStatus.PASS


def _caveats(runs: Sequence[Run], card: Scorecard) -> Iterator[str]:
    """A remark on each way in which the numbers differ from those of one whole run."""
    if card.unknown:
        yield (
            f"the operators of {count(card.unknown, 'test')} are unknown, because plain JUnit and "
            "torchgate 0.2 do not record them; give a newer run of the same tests with --run PATH"
        )
    if causes := narrowed_by(runs):
        yield f"the runs were narrowed by {some(causes, 4)}, so an operator may have more tests"
    if unfinished := [shown(run.folder) for run in runs if run.info.problems]:
        yield f"{some(unfinished)} did not finish, and the tests that did not run count as skipped"
    if len(families := sorted({run.info.family_name for run in runs})) > 1:
        yield f"the results of {len(families)} families are added up: {some(families)}"
    if len({(run.info.suite, run.info.family, run.info.shard) for run in runs}) < len(runs):
        yield "a suite is given more than once, so its tests count once for each run"
