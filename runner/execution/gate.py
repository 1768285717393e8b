"""The job of `torchgate run`: which files a suite has here, and when a result is confirmed."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from runner.execution.job import Job
from runner.execution.shards import files_of_shard
from runner.judge.completeness import falls_short
from runner.judge.verdict import needs_confirming
from runner.model.ids import file_name
from runner.model.plan import Plan, PlannedFile, digest
from runner.model.records import FileInfo, Record, RunInfo, RunKind, Selection, Shard
from runner.model.selectors import glob
from runner.plugin.config import Scope
from runner.pytorch.checkout import Checkout
from runner.pytorch.suites import BUILT_IN, Suite
from runner.pytorch.target import Target
from runner.support.errors import UserError, closest
from runner.table.model import Table


@dataclass(frozen=True)
class GateChoices:
    """What the user asked of a gate run."""

    include: Sequence[str] = ()
    """Files of the checkout, as `resolve_include` gives them."""
    named: Sequence[str] = ()
    """Those of them that were given by name, and not by a wildcard."""
    full: bool = False
    keyword: str = ""
    shard: Shard | None = None
    plan: Plan | None = None
    retries: int | None = None
    strict: bool = False
    durations: Mapping[str, float] = field(default_factory=dict)


def gate_job(target: Target, suite: Suite, table: Table, choices: GateChoices) -> Job:
    short = target.sample and not choices.full
    files = suite_files(target.checkout, suite, choices.include, short=short)
    pieces = [PlannedFile(file) for file in files]
    planned = _planned_shards(suite, choices)
    shard = choices.shard or (Shard(1, 1) if planned else None)
    if shard:
        pieces = files_of_shard(files, shard, planned)
    expectations = table.under(target.facts.updated({"suite": suite.name}))

    def again(record: Record) -> bool:
        winners = expectations.winners(record.id, record.variant)
        return needs_confirming(record.attempts, winners, choices.retries)

    flags = [phase.flags for phase in suite.phases]
    job = Job(
        RunKind.GATE,
        target,
        suite,
        [_timed(part, choices.durations) for part in pieces],
        table,
        again,
        Scope(choices.keyword),
        Selection(
            keyword=choices.keyword,
            include=tuple(file for file in choices.include if file in files),
            narrowed=short and bool(suite.sample_files) and not choices.include,
            plan=choices.plan.id if choices.plan else "",
            files=digest([files, flags, suite.pytest_flags]),
        ),
        choices.shard,
        choices.strict,
        named=choices.named,
    )
    if choices.plan:
        files_here = {part.file: FileInfo() for part in pieces}
        info = RunInfo("", job.kind, suite.name, job.facts, shard, job.selection, files=files_here)
        selection = replace(job.selection, short_of_plan=falls_short(info, choices.plan))
        job = dataclasses.replace(job, selection=selection)
    return job


def resolve_include(checkout: Checkout, names: Sequence[str], suites: Sequence[Suite]) -> list[str]:
    """The files that `--include` names. Each must belong in one of the suites that will run."""
    files: set[str] = set()
    for name in names:
        matches = [file for file in checkout.files if glob(file_name(name), file)]
        if not matches:
            meant = closest(file_name(name), checkout.files, cutoff=0.75)
            remedy = f"did you mean {meant}?" if meant else "give a path under test/"
            if (checkout.tests / file_name(name)).is_file():
                remedy = "if another file imports it, name that (test_jit for those under jit/)"
            if "::" in name:
                remedy = "give only the file here, and the test with -k"
            raise UserError(f"--include {name}: run_test.py does not launch such a file; {remedy}")
        if not any(suite.phase_for(file) for suite in suites for file in matches):
            home = next((suite.name for suite in BUILT_IN if suite.files_in(matches)), "smoke")
            ours = " or ".join(suite.name for suite in suites)
            raise UserError(f"--include {name} is not in the suite {ours}; run it under {home}")
        files.update(matches)
    return sorted(files)


def suite_files(
    checkout: Checkout, suite: Suite, include: Sequence[str], *, short: bool
) -> list[str]:
    """The suite's files before sharding. `short` asks for the sample's few."""
    if include:
        files = [file for file in include if suite.phase_for(file)]
    elif short and suite.sample_files:
        files = [file for file in checkout.files if file in suite.sample_files]
        files = [file for file in files if not suite.excludes(file)]
    else:
        files = suite.files_in(checkout.files)
        _require_every_pattern(checkout, suite)
    if not files:
        where = "among those of --include" if include else f"in {checkout.tests}"
        raise UserError(f"suite '{suite.name}' has no file {where}; name one that belongs to it")
    return files


def _require_every_pattern(checkout: Checkout, suite: Suite) -> None:
    """A misspelt file would drop out unseen. The built-in lists span versions, so they may."""
    built_in = {pattern for other in BUILT_IN for phase in other.phases for pattern in phase.files}
    for pattern in (pattern for phase in suite.phases for pattern in phase.files):
        if pattern not in built_in and not any(glob(pattern, file) for file in checkout.files):
            meant = closest(pattern, checkout.files, cutoff=0.75)
            raise UserError(
                f"suite '{suite.name}' names {pattern}, which run_test.py does not launch; "
                + (f"did you mean {meant}?" if meant else "correct suites.yaml")
            )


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
