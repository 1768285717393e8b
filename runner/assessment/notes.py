"""The notes of a report: what a reader may want to know, though it changes no verdict."""

from collections.abc import Iterator, Sequence

from runner.judge.results import Result
from runner.judge.rule_matches import unmatched
from runner.judge.run_groups import by_suite
from runner.model.runs import Run, RunInfo
from runner.operators.stale import stale_operator_notes
from runner.operators.unrecorded import unknown_operators
from runner.pytorch import environment
from runner.support.files import shown
from runner.support.text import count, some
from runner.table.model import Rule, Table
from runner.upkeep.inherited_skips import notes_on_inherited_skips
from runner.upkeep.releases import other_releases, remarks_on_versions


def notes_on(runs: Sequence[Run], results: Sequence[Result], table: Table) -> Iterator[str]:
    for run in runs:
        yield from run.info.notes
        yield from table.under(run.info.facts).remarks()
    yield from _on_the_table(runs, results, table)
    for group in by_suite(runs):
        yield from _on_unlike_shards(group)


def _on_the_table(runs: Sequence[Run], results: Sequence[Result], table: Table) -> Iterator[str]:
    yield from remarks_on_versions(table, [run.info.facts for run in runs])
    yield from _on_stale_lines(unmatched(runs, table, results), runs, table)
    yield from notes_on_inherited_skips(runs, results, table)
    yield from unknown_operators(runs, table)
    yield from stale_operator_notes(runs, table)


def _on_stale_lines(stale: Sequence[Rule], runs: Sequence[Run], table: Table) -> Iterator[str]:
    given = {run.info.facts.release for run in runs}
    others = {other.release for other in other_releases((run.info.facts for run in runs), table)}
    if stale and (absent := sorted(others - given)):
        places = some([rule.place for rule in stale])
        yield (
            f"no test of these runs matches {count(len(stale), 'line')} ({places}), which torch "
            f"{some(absent)} may need; to find out, give `check --run` a run of each release"
        )
        return
    for rule in stale:
        yield f"{rule.place} matches no test ({rule.selector}); `check --run` suggests its new name"


def _on_unlike_shards(group: Sequence[Run]) -> Iterator[str]:
    first, *others = group
    for run in others:
        for difference in _differences(run.info, first.info):
            yield f"{shown(run.folder)} differs from {shown(first.folder)}: {difference}"


def _differences(shard: RunInfo, first: RunInfo) -> Iterator[str]:
    yield from environment.differences(first.environment, shard.environment)
    if shard.software and first.software:  # torchgate 0.2 recorded no software and no hardware.
        yield from shard.software.other_differences(first.software)
        usual = first.hardware.by_name()
        for name, value in shard.hardware.by_name().items():
            if value != usual[name]:
                yield f"its {name} is {value}, not {usual[name]}"
