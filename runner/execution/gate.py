"""The job of `run`: which files a suite has here, and when a result is confirmed."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from runner.execution.job import Job
from runner.execution.retries import Confirm
from runner.execution.shards import files_of_shard
from runner.model.coverage import Coverage
from runner.model.plan import Plan, PlannedFile, digest
from runner.model.runs import FileInfo, RunInfo, RunKind, Selection, Shard
from runner.model.selectors import OpFilter
from runner.plugin.config import Scope
from runner.pytorch.multi_device import multi_device_tests
from runner.pytorch.suite_files import suite_files
from runner.pytorch.suites import Suite
from runner.pytorch.target import Target
from runner.support.errors import UserError
from runner.table.model import Table


@dataclass(frozen=True)
class GateChoices:
    """What the user asked of a gate run."""

    include: Sequence[str] = ()
    """Files, as `resolve_include` gives them."""
    exclude: Sequence[str] = ()
    named: Sequence[str] = ()
    """Those of `include` that were given by name, and not by a wildcard."""
    full: bool = False
    keyword: str = ""
    only: OpFilter = field(default_factory=OpFilter)
    shard: Shard | None = None
    plan: Plan | None = None
    retries: int | None = None
    strict: bool = False
    warm: bool = False
    durations: Mapping[str, float] = field(default_factory=dict)

    def narrowed_as(self, selection: Selection) -> "GateChoices":
        """These choices, with the options that narrowed an earlier run."""
        return dataclasses.replace(
            self,
            include=selection.include,
            exclude=selection.exclude,
            keyword=selection.keyword,
            only=OpFilter(selection.ops, selection.dtypes),
            full=not selection.narrowed,
        )


def gate_job(target: Target, suite: Suite, table: Table, choices: GateChoices) -> Job:
    target, short = target.for_suite(suite), target.sample and not choices.full
    whole = suite_files(target.tree, suite, choices.include, short=short)
    files = [file for file in whole if file not in choices.exclude]
    if not files:
        raise UserError(f"--exclude leaves no file of the suite '{suite.name}'; exclude fewer")
    selectors = None
    if suite.multi_device_only:
        selectors = [str(s) for s in multi_device_tests(target.checkout) if s.file in files]
    pieces = [PlannedFile(file) for file in files]
    planned = _planned_shards(suite, choices)
    shard = choices.shard or (Shard(1, 1) if planned else None)
    if shard:
        pieces = files_of_shard(files, shard, planned)
    expectations = table.under(target.facts_for(suite.name))
    flags = [phase.flags for phase in suite.phases]
    job = Job(
        RunKind.GATE,
        target,
        suite,
        [_timed(part, choices.durations) for part in pieces],
        table,
        Confirm(expectations, choices.retries, suite.max_recovered),
        Scope(choices.keyword, selectors, ops=choices.only.ops, dtypes=choices.only.dtypes),
        Selection(
            keyword=choices.keyword,
            ops=choices.only.ops,
            dtypes=choices.only.dtypes,
            include=tuple(file for file in choices.include if file in files),
            exclude=tuple(file for file in whole if file in choices.exclude),
            narrowed=short and bool(suite.sample_files) and not choices.include,
            plan=choices.plan.id if choices.plan else "",
            files=digest([files, flags, suite.pytest_flags]),
            selectors=tuple(selectors or ()),
            on_request=tuple(sorted(set(files) - set(suite.files_in(files)))),
        ),
        files_before_sharding=files if choices.include else suite.files_in(target.tree.files),
        shard=choices.shard,
        strict=choices.strict,
        named=choices.named,
        warm=choices.warm,
        shares_files=suite.splits_files,
    )
    if choices.plan:
        files_here = {part.file: FileInfo() for part in pieces}
        info = RunInfo("", job.kind, suite.name, job.facts, shard, job.selection, files=files_here)
        selection = replace(
            job.selection, short_of_plan=Coverage([info]).falls_short_of(choices.plan)
        )
        job = dataclasses.replace(job, selection=selection)
    return job


def _planned_shards(suite: Suite, choices: GateChoices) -> list[list[PlannedFile]]:
    if choices.plan is None:
        return []
    if suite.name not in choices.plan.suites:
        raise UserError(f"the plan has no suite '{suite.name}'; name it to `torchgate plan`")
    planned = choices.plan.suites[suite.name]
    if len(planned) != (choices.shard.count if choices.shard else 1):
        number = len(planned)
        raise UserError(f"the plan has {number} shards of '{suite.name}'; pass --shard I/{number}")
    return planned


def _timed(part: PlannedFile, durations: Mapping[str, float]) -> PlannedFile:
    seconds = part.seconds or durations.get(part.file, 0.0) / part.parts
    return replace(part, seconds=seconds)
