"""`plan`: split suites into shards, and print the CI matrix."""

import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from runner.commands.earlier import reading_history
from runner.commands.include import included_in
from runner.commands.options.single import EarlierRuns, Full, HistoryPath, Include
from runner.commands.options.table import TableFolderOptions
from runner.commands.options.target import CheckoutOptions
from runner.commands.outputs import PLAN, require_safe_output
from runner.commands.plan.matrix import announce
from runner.counts.file import read_counts
from runner.model.facts import Facts
from runner.model.ids import file_name, is_distributed
from runner.model.plan import Plan, PlannedFile
from runner.model.runs import Run, Shard
from runner.model.selectors import glob
from runner.pytorch.checkout import Checkout
from runner.pytorch.suite_files import resolve_files, suite_files
from runner.pytorch.suites import Suite
from runner.pytorch.target import TargetRequest, configured_checkout, locate, tree_of
from runner.pytorch.tree import TestTree
from runner.scheduling.shards import balance, durations_in, estimate, fallback, workers_in
from runner.store import folder as run_folder
from runner.store.plain_junit import JUNIT_SUITE
from runner.store.plans import VERSION, read_test_times
from runner.support.arguments import positional, repeated, value
from runner.support.console import columns, note, say
from runner.support.errors import ExitStatus, UserError
from runner.support.stop import Stop
from runner.support.text import count, duration, parse_whole_number
from runner.table.loader import read_table, table_files
from runner.table.model import Table
from runner.upkeep.releases import what_a_plan_leaves

EXAMPLE = "plan default distributed --history history.db"


def _split_family(text: str) -> list[str]:
    return re.split(r",(?=\s*[\w-]+\s*=[^=])", text)


@dataclass(frozen=True, kw_only=True)
class Options(TableFolderOptions, CheckoutOptions):
    suites: Annotated[
        Sequence[str], positional("SUITE", "a built-in suite, or one from suites.yaml", nargs="+")
    ]
    run: EarlierRuns = ()
    history: HistoryPath = None
    times: Annotated[
        Path | None, value("FILE", "take times from PyTorch's test-times.json", Path)
    ] = None
    shards: Annotated[
        int | None,
        value(
            "N",
            "the number of shards for each suite (default: the suite's setting)",
            parse_whole_number,
        ),
    ] = None
    plan: Annotated[Path, value("FILE", "where to write the plan (default: plan.json)", Path)] = (
        Path("plan.json")
    )
    family: Annotated[
        Sequence[list[str]],
        repeated("NAME=VALUE,...", "the facts of a family that must run the plan", _split_family),
    ] = ()
    full: Full = False
    include: Include = ()


def main(options: Options, stop: Stop) -> ExitStatus:
    require_safe_output(options, PLAN)
    suites, runs = options.find_gates(options.suites), options.read_others(options.run)
    with reading_history(options.history) as history:
        runs += history.latest_runs([*(s.name for s in suites), JUNIT_SUITE]) if history else []
    checkout = _checkout(options) if any(suite.needs_checkout for suite in suites) else None
    trees = {s.own_name: tree_of(s, checkout) for s in suites if checkout or not s.needs_checkout}
    includes = _includes(options, suites, trees)
    suites = [suite for suite in suites if suite.own_name in includes]
    shards = {
        s.own_name: _shards(options, s, runs, trees.get(s.own_name), includes[s.own_name])
        for s in suites
    }
    families = [dict(options.conditions("--family", family)) for family in options.family]
    plan = Plan(VERSION, shards, families)
    run_folder.write_json(options.plan, plan)
    _note_what_can_go(options, plan)
    rows = [
        row
        for s in suites
        for row in _estimates(s, shards[s.own_name], runs, trees.get(s.own_name))
    ]
    say(columns(rows, ("shard", "files", "workers", "estimate")), sys.stderr)
    announce(plan, suites, options.plan)
    return ExitStatus.PASS


def _checkout(options: Options) -> Checkout | None:
    request = TargetRequest(options.pytorch, sample=options.sample)
    if request.sample:
        return locate(request).checkout
    folder = configured_checkout(request)
    return Checkout.at(folder) if folder else None


def _includes(
    options: Options, suites: Sequence[Suite], trees: Mapping[str, TestTree]
) -> dict[str, Sequence[str]]:
    """For each suite that is to be planned: its files of `--include`, if that option is given."""
    include = [file_name(name) for name in options.include]
    if len(trees) < len(suites):
        return {suite.own_name: include for suite in suites}
    pairs = [(suite, trees[suite.own_name]) for suite in suites]
    include = resolve_files("--include", include, pairs, options.defined_suites)
    shares = {suite.own_name: included_in(suite, include, pairs) for suite in suites}
    return {name: share for name, share in shares.items() if share is not None}


def _shards(
    options: Options, suite: Suite, runs: list[Run], tree: TestTree | None, include: Sequence[str]
) -> list[list[PlannedFile]]:
    earlier = [*_runs_of(suite, runs), *(run for run in runs if run.info.is_plain_junit)]
    durations = read_test_times(options.times, suite.name) if options.times else {}
    durations |= durations_in(earlier)
    if tree:
        files = suite_files(tree, suite, include, short=options.sample and not options.full)
    else:
        files = _files_known_from(earlier, durations, suite, include)
    if not files:
        raise UserError(
            f"the files of the suite '{suite.own_name}' are unknown; give a checkout with "
            "--pytorch, an earlier run with --run, or PyTorch's test-times.json with --times"
        )
    if unknown := sum(file not in durations for file in files):
        guess = duration(fallback(files, durations))
        untimed = count(unknown, "file")
        note(f"{suite.own_name} has {untimed} with no known time; assuming {guess} each")
    return balance(files, durations, options.shards or suite.shards, cuts=suite.splits_files)


def _runs_of(suite: Suite, runs: Sequence[Run]) -> list[Run]:
    """A part that has not run yet goes by the runs of its parent."""
    own = [run for run in runs if run.info.own_name == suite.own_name]
    return own or [run for run in runs if run.info.own_name == suite.name]


def _files_known_from(
    earlier: Sequence[Run], timed: Collection[str], suite: Suite, include: Sequence[str]
) -> list[str]:
    """The suite's files when there is no checkout. `timed` are the files with a known time."""
    files = sorted({file for run in earlier for file in run.info.files})
    if not files:
        in_junit = {record.id.file for run in earlier for record in run.records}
        files = suite.files_in(sorted({*timed, *in_junit}))
    if not include:
        return suite.files_in(files) if suite.part.files else files
    named = {name for name in include if "*" not in name}
    matching = {file for file in (*files, *timed) for pattern in include if glob(pattern, file)}
    return sorted(filter(suite.phase_for, named | matching))


def _note_what_can_go(options: Options, plan: Plan) -> None:
    """If each family of the plan names a release, note what only other releases still need."""
    planned = [Facts(family.get("platform"), torch=family.get("torch")) for family in plan.families]
    if planned and all(facts.release for facts in planned):
        rules = read_table(table_files(options.table_folder))[0].rules
        for remark in what_a_plan_leaves(
            Table(rules, read_counts(options.table_folder)[0]), planned
        ):
            note(remark)


def _estimates(
    suite: Suite, shards: list[list[PlannedFile]], runs: list[Run], tree: TestTree | None
) -> Iterator[tuple[str, int, int, str]]:
    """A row for each shard. The estimate assumes as many workers as the latest run had."""
    workers = workers_in(_runs_of(suite, runs))

    def is_shared(file: str) -> bool:
        return suite.splits_files and not (tree.is_serial if tree else is_distributed)(file)

    for index, pieces in enumerate(shards, 1):
        name = run_folder.name_for(suite.own_name, Shard(index, len(shards)))
        yield name, len(pieces), workers, duration(estimate(pieces, workers, is_shared))
