"""`plan`: split suites into shards, and print the CI matrix."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

from runner.commands.options.single import EarlierRuns, Full, HistoryPath, Include
from runner.commands.options.table import TableFolderOptions
from runner.commands.options.target import CheckoutOptions
from runner.commands.steps.earlier import reading_history
from runner.commands.steps.include import included_in
from runner.commands.steps.outputs import PLAN, require_safe_output
from runner.counts.file import read_counts
from runner.model.facts import Facts
from runner.model.ids import file_name, is_distributed
from runner.model.plan import Plan, PlannedFile
from runner.model.runs import Run, Shard
from runner.pytorch.checkout import Checkout
from runner.pytorch.suite_files import resolve_files, suite_files
from runner.pytorch.suites import Suite
from runner.pytorch.target import TargetRequest, configured_checkout, locate, tree_of
from runner.pytorch.tree import TestTree
from runner.reports.matrix import announce
from runner.scheduling.known_files import files_known_from, runs_of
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
class PlanOptions(TableFolderOptions, CheckoutOptions):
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


class _Estimate(NamedTuple):
    """A row of the table that is printed, under these headers."""

    shard: str
    files: int
    workers: int
    estimate: str


def main(options: PlanOptions, stop: Stop) -> ExitStatus:
    require_safe_output(options, PLAN)
    suites = options.find_gates(options.suites)
    runs = _earlier_runs(options, suites)
    trees = _trees(options, suites)
    includes = _includes(options, suites, trees)
    suites = [suite for suite in suites if suite.own_name in includes]
    shards = {}
    estimates: list[_Estimate] = []
    for suite in suites:
        name, tree = suite.own_name, trees.get(suite.own_name)
        shards[name] = _shards(options, suite, runs, tree, includes[name])
        estimates += _estimates(suite, shards[name], runs, tree)
    families = [dict(options.conditions("--family", family)) for family in options.family]
    plan = Plan(VERSION, shards, families)
    run_folder.write_json(options.plan, plan)
    _note_what_can_go(options, plan)
    say(columns(estimates, _Estimate._fields), sys.stderr)
    announce(plan, suites, options.plan)
    return ExitStatus.PASS


def _earlier_runs(options: PlanOptions, suites: Sequence[Suite]) -> list[Run]:
    runs = options.read_others(options.run)
    with reading_history(options.history) as history:
        if history:
            runs += history.latest_runs([*(suite.name for suite in suites), JUNIT_SUITE])
    return runs


def _trees(options: PlanOptions, suites: Sequence[Suite]) -> dict[str, TestTree]:
    """The tree of each suite whose files are at hand. A plan can do without a checkout."""
    checkout = _checkout(options) if any(suite.needs_checkout for suite in suites) else None
    at_hand = [suite for suite in suites if checkout or not suite.needs_checkout]
    return {suite.own_name: tree_of(suite, checkout) for suite in at_hand}


def _checkout(options: PlanOptions) -> Checkout | None:
    request = TargetRequest(options.pytorch, sample=options.sample)
    if request.sample:
        return locate(request).checkout
    folder = configured_checkout(request)
    return Checkout.at(folder) if folder else None


def _includes(
    options: PlanOptions, suites: Sequence[Suite], trees: Mapping[str, TestTree]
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
    options: PlanOptions,
    suite: Suite,
    runs: list[Run],
    tree: TestTree | None,
    include: Sequence[str],
) -> list[list[PlannedFile]]:
    earlier = [*runs_of(suite, runs), *(run for run in runs if run.info.is_plain_junit)]
    durations = read_test_times(options.times, suite.name) if options.times else {}
    durations |= durations_in(earlier)
    if tree:
        files = suite_files(tree, suite, include, short=options.sample and not options.full)
    else:
        files = files_known_from(earlier, durations, suite, include)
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


def _note_what_can_go(options: PlanOptions, plan: Plan) -> None:
    """If each family of the plan names a release, note what only other releases still need."""
    planned = [Facts(family.get("platform"), torch=family.get("torch")) for family in plan.families]
    if planned and all(facts.release for facts in planned):
        table, _ = read_table(table_files(options.table_folder))
        counts, _ = read_counts(options.table_folder)
        for remark in what_a_plan_leaves(Table(table.rules, counts), planned):
            note(remark)


def _estimates(
    suite: Suite, shards: list[list[PlannedFile]], runs: list[Run], tree: TestTree | None
) -> Iterator[_Estimate]:
    """A row for each shard. The estimate assumes as many workers as the latest run had."""
    workers = workers_in(runs_of(suite, runs))

    def is_shared(file: str) -> bool:
        is_serial = tree.is_serial(file) if tree else is_distributed(file)
        return suite.splits_files and not is_serial

    for index, pieces in enumerate(shards, 1):
        name = run_folder.name_for(suite.own_name, Shard(index, len(shards)))
        seconds = estimate(pieces, workers, is_shared)
        yield _Estimate(name, len(pieces), workers, duration(seconds))
