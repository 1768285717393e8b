"""From a stored result to a job that runs it as it ran then.

The run folder is data from elsewhere. Its file must be one that this checkout launches, and its
flags and variables count only if they are on an allow-list.
"""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from runner.attempts.job import Job
from runner.attempts.retries import Repeat
from runner.execution.run_identity import Identity
from runner.model.facts import FACT_NAMES, own_names
from runner.model.plan import PlannedFile
from runner.model.records import Record
from runner.model.runs import RunInfo, RunKind, Selection
from runner.plugin.config import Scope
from runner.pytorch import environment
from runner.pytorch.platforms import ONLY_FOR, platform_named
from runner.pytorch.suites import Phase, Suite
from runner.pytorch.suites_yaml import SuitesFile
from runner.pytorch.target import Target
from runner.reproduction.recorded_result import RecordedResult
from runner.support.errors import UserError

# Each flag that a run folder may bring, with what it sets for the test processes.
FLAGS = {
    "--inductor": {"PYTORCH_TEST_WITH_INDUCTOR": "1"},
    "--dynamo": {"PYTORCH_TEST_WITH_DYNAMO": "1"},
    "--no-translation-validation": {},
    "--showlocals": {},
    "--onnx": {},
}


class Difference(NamedTuple):
    """Something that is not here as it was in the recorded run."""

    name: str
    recorded: str | None
    here: str | None


def local_suite(original: RecordedResult, suites_file: SuitesFile) -> Suite:
    """The result's suite, as this machine's `suites.yaml` has it."""
    info = original.run.info
    suite = suites_file.suites.get(info.facts.suite or info.suite, Suite("repro", "", ()))
    if info.has_root and not suite.root:
        raise UserError(
            f"the suite '{info.suite}' has its own root, which this suites.yaml does not give; "
            "pass the folder with the run's suites.yaml as --skiplists"
        )
    return suite


def repro_job(
    original: RecordedResult, target: Target, local: Suite, before: Sequence[str], repeat: int
) -> Job:
    info, record = original.run.info, original.record
    if original.file not in target.tree.files:
        raise UserError(
            f"{target.tree.program} does not launch {original.file} here; check out "
            f"{info.commit or 'the same version'}"
        )
    suite = dataclasses.replace(
        local,
        phases=(Phase((original.file,), flags=_safe_flags(original, local)),),
        env={**local.env, **_safe_variables(info, target)},
    )
    world_size = info.world_sizes.get(record.variant, "")
    scope = Scope(
        selectors=None if record.id.is_file else [*before, record.id],
        keeps_order=True,
        variant=None if record.id.is_file else record.variant,
        world_size=world_size if re.fullmatch(r"[1-9][0-9]?", world_size) else None,
    )

    def again(other: Record) -> bool:
        return other.id.is_file == record.id.is_file and len(other.attempts) < repeat

    selection = Selection(include=(original.file,), narrowed=True)
    return Job(
        RunKind.REPRO,
        target,
        suite,
        [PlannedFile(original.file)],
        retries=Repeat(again, keeps_order=True),
        scope=scope,
        selection=selection,
    )


def _safe_flags(original: RecordedResult, local: Suite) -> tuple[str, ...]:
    """The recorded flags of the suite, as far as they are known to be safe."""
    of_platform = platform_named(original.run.info.facts.platform or "cpu").flags
    flags = [flag for flag in original.recorded_flags if flag not in of_platform]
    local_phase = local.phase_for(original.file)
    if local_phase and set(flags) == set(local_phase.flags):
        return local_phase.flags  # The local suites.yaml has them too.
    return tuple(flag for flag in flags if flag in FLAGS)


def _safe_variables(info: RunInfo, target: Target) -> dict[str, str]:
    """The recorded variables that may be set here. On another platform, its own are left out."""
    variables = environment.replayable(info.environment)
    if info.facts.platform != target.facts.platform:
        for name in (ONLY_FOR, *platform_named(info.facts.platform or "cpu").variables):
            variables.pop(name, None)
    return variables


def differences(original: RecordedResult, job: Job) -> Iterator[Difference]:
    """How this machine and this job differ from the recorded run. `-` stands for no value."""
    for name, recorded, here in _side_by_side(original, job):
        if recorded != here:
            yield Difference(name, recorded or "-", here or "-")


def _side_by_side(original: RecordedResult, job: Job) -> Iterator[Difference]:
    there, here = original.run.info, Identity.of(job).info
    for name in (*FACT_NAMES, *own_names([there.facts, here.facts])):
        if name != "suite":
            yield Difference(name, there.facts.get(name), here.facts.get(name))
    yield Difference("build", there.build, here.build)
    yield Difference("checkout", there.commit, here.commit)
    if there.software and here.software:  # torchgate 0.2 recorded no software and no hardware.
        for name, value in there.hardware.by_name().items():
            yield Difference(name, value, here.hardware.by_name()[name])
        yield from _by_name(there.software.core, here.software.core)
    local_flags = job.flags_for(original.file)
    yield Difference("flags", " ".join(original.recorded_flags), " ".join(local_flags))
    yield from _by_name(there.environment, here.environment)


def _by_name(recorded: Mapping[str, str], here: Mapping[str, str]) -> Iterator[Difference]:
    for name in sorted({*recorded, *here}):
        yield Difference(name, recorded.get(name), here.get(name))
