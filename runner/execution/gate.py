"""The job of `run`: which files a suite has here, and when a result is confirmed."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from msgspec.structs import replace

from runner.attempts.job import Job
from runner.attempts.retries import Confirm
from runner.model.coverage import Coverage
from runner.model.plan import Plan, PlannedFile, digest
from runner.model.runs import FileInfo, RunInfo, RunKind, Selection, Shard
from runner.model.selectors import OpFilter
from runner.model.shortcuts import Shortcut
from runner.plugin.config import Scope
from runner.pytorch.multi_device import multi_device_tests
from runner.pytorch.suite_files import suite_files
from runner.pytorch.suites import Suite
from runner.pytorch.target import Target
from runner.scheduling.shards import files_of_shard
from runner.support.errors import UserError
from runner.support.text import some
from runner.table.model import Table


@dataclass(frozen=True)
class GateChoices:
    """What the user asked of a gate run."""

    include: Sequence[str] = ()
    """The files that `--include` names, as `resolve_files` gives them."""
    exclude: Sequence[str] = ()
    named: Sequence[str] = ()
    """The files of `include` that were given by name, and not by a wildcard."""
    full: bool = False
    keyword: str = ""
    only: OpFilter = field(default_factory=OpFilter)
    kernels: tuple[str, ...] = ()
    shard: Shard | None = None
    plan: Plan | None = None
    retries: int | None = None
    label: str = ""
    strict: bool = False
    shortcuts: frozenset[Shortcut] = frozenset()

    def narrowed_as(self, selection: Selection) -> "GateChoices":
        """These choices, with the options that narrowed an earlier run."""
        return dataclasses.replace(
            self,
            include=(*selection.include, *selection.exclude) if selection.include else (),
            exclude=selection.exclude,
            keyword=selection.keyword,
            only=OpFilter(selection.ops, selection.dtypes),
            kernels=selection.kernels,
            full=not selection.narrowed,
        )


def gate_job(target: Target, suite: Suite, table: Table, choices: GateChoices) -> Job:
    target, short = target.for_suite(suite), target.sample and not choices.full
    whole = suite_files(target.tree, suite, choices.include, short=short)
    files = [file for file in whole if file not in choices.exclude]
    if not files:
        raise UserError(f"--exclude leaves no file of the suite '{suite.own_name}'; exclude fewer")
    _require_requested_files(target, suite, choices)
    scope = _scope(target, suite, choices, files)
    job = Job(
        RunKind.GATE,
        target,
        suite,
        _pieces(suite, choices, files),
        table,
        Confirm(table.under(target.facts_for(suite.name)), choices.retries, suite.max_recovered),
        scope,
        _selection(suite, choices, scope, whole, is_short=short),
        files_before_sharding=files if choices.include else suite.files_in(target.tree.files),
        shard=choices.shard,
        strict=choices.strict,
        named=choices.named,
        shortcuts=choices.shortcuts,
        label=choices.label,
        shares_files=suite.splits_files,
    )
    return _compared_with_plan(job, choices.plan) if choices.plan else job


def with_durations(job: Job, durations: Mapping[str, float]) -> Job:
    """The job, with the time that each of its files is expected to take."""
    return dataclasses.replace(job, files=[_timed(piece, durations) for piece in job.files])


def _scope(target: Target, suite: Suite, choices: GateChoices, files: Sequence[str]) -> Scope:
    """Which tests of the files the run is about."""
    selectors = None
    if suite.multi_device_only:
        listed = multi_device_tests(target.checkout)
        selectors = [str(selector) for selector in listed if selector.file in files]
    part = suite.part
    if (part.ops and choices.only.ops) or (part.dtypes and choices.only.dtypes):
        raise UserError(
            f"suite '{part.name}' has its own 'ops' or 'dtypes', which --op and --dtype would "
            f"replace; run {suite.name} with them instead"
        )
    keyword = part.keyword or choices.keyword
    if part.keyword and choices.keyword:
        keyword = f"({part.keyword}) and ({choices.keyword})"
    only = part.narrow(choices.only)
    return Scope(keyword, selectors, ops=only.ops, dtypes=only.dtypes)


def _selection(
    suite: Suite, choices: GateChoices, scope: Scope, whole: Sequence[str], *, is_short: bool
) -> Selection:
    """The record of how the tests were chosen. `whole` has the files before `--exclude`."""
    files = [file for file in whole if file not in choices.exclude]
    return Selection(
        keyword=choices.keyword,
        ops=choices.only.ops,
        dtypes=choices.only.dtypes,
        kernels=choices.kernels,
        include=tuple(file for file in choices.include if file in files),
        exclude=tuple(file for file in whole if file in choices.exclude),
        narrowed=is_short and bool(suite.sample_files) and not choices.include,
        plan=choices.plan.id if choices.plan else "",
        files=digest([files, [phase.flags for phase in suite.phases], suite.pytest_flags]),
        selectors=tuple(scope.selectors or ()),
        on_request=tuple(_on_request(suite, files)),
    )


def _on_request(suite: Suite, files: Sequence[str]) -> list[str]:
    """Those of the files that the suite runs only if `--include` names them."""
    return sorted(set(files) - set(suite.files_in(files)))


def _pieces(suite: Suite, choices: GateChoices, files: Sequence[str]) -> list[PlannedFile]:
    """The files, or parts of files, that fall to this shard."""
    planned = _planned_shards(suite, choices)
    return files_of_shard(files, choices.shard or Shard(1, 1), planned)


def _compared_with_plan(job: Job, plan: Plan) -> Job:
    """The job, with a record of whether it leaves out tests that its plan has."""
    files = {piece.file: FileInfo() for piece in job.files}
    shard = job.shard or Shard(1, 1)
    info = RunInfo(
        "", job.kind, job.suite.name, job.facts, shard, job.selection, job.suite.part, files=files
    )
    selection = replace(job.selection, short_of_plan=Coverage([info]).falls_short_of(plan))
    return dataclasses.replace(job, selection=selection)


def _require_requested_files(target: Target, suite: Suite, choices: GateChoices) -> None:
    """A plan that was made with `--include` may have files that the suite runs only on request."""
    if choices.include:
        return
    planned = {piece.file for piece in chain.from_iterable(_planned_shards(suite, choices))}
    allowed = [file for file in target.tree.files if file in planned and suite.phase_for(file)]
    if left_out := [file for file in _on_request(suite, allowed) if file not in choices.exclude]:
        raise UserError(
            f"the plan has {some(left_out)}, which '{suite.own_name}' runs only on request; give "
            "the --include that `plan` had, or plan again"
        )


def _planned_shards(suite: Suite, choices: GateChoices) -> list[list[PlannedFile]]:
    if choices.plan is None:
        return []
    name = suite.own_name
    if name not in choices.plan.suites:
        raise UserError(
            f"the plan has no suite '{name}'; run `torchgate plan` again with that suite"
        )
    planned = choices.plan.suites[name]
    if len(planned) != (choices.shard.count if choices.shard else 1):
        number = len(planned)
        raise UserError(f"the plan has {number} shards of '{name}'; pass --shard I/{number}")
    return planned


def _timed(part: PlannedFile, durations: Mapping[str, float]) -> PlannedFile:
    seconds = part.seconds or durations.get(part.file, 0.0) / part.parts
    return replace(part, seconds=seconds)
