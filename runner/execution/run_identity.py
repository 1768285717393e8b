"""A run's identity, and whether another command may add to that run."""

import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from runner.attempts.job import Job
from runner.model.build_names import are_other_labels
from runner.model.coverage import Coverage
from runner.model.plan import digest
from runner.model.runs import RunInfo
from runner.model.shortcuts import Shortcut
from runner.pytorch import environment
from runner.pytorch.build import build_of, hardware_of
from runner.pytorch.sources import changed_sources, checksums
from runner.store import folder as run_folder
from runner.store.upgrades.runs import environment_changes
from runner.support.text import some

_SAME_TO_GO_ON = {
    "kind": "the command",
    "build": "torch",
    "commit": "the checkout",
    "sample": "--sample",
    "facts": "the facts",
    "shard": "the shard",
}


def describe(job: Job) -> RunInfo:
    """The record of a job's run, as far as it is quick to find. `Identity` adds the rest."""
    target = job.target
    return RunInfo(
        id=uuid.uuid4().hex[:16],
        kind=job.kind,
        suite=job.suite.name,
        facts=job.facts,
        shard=job.shard,
        selection=job.selection,
        part=job.suite.part,
        build=target.torch.build,
        label=job.label,
        commit=target.tree.commit,
        has_root=job.suite.root is not None,
        sample=target.sample,
        strict=job.strict,
        warm=Shortcut.WARM in job.shortcuts,
        environment=environment.recorded(target.variables, job.suite.env, target.tree.files),
        flags=digest([[phase.flags for phase in job.suite.phases], job.suite.pytest_flags]),
        max_recovered=job.suite.max_recovered,
        started=round(time.time(), 3),
    )


@dataclass(frozen=True)
class Identity:
    """All that decides a job's results. Finding it means reading the files of the tests and the
    build."""

    info: RunInfo
    sources: dict[str, int]
    """A checksum for each file of the tests and of torch."""

    @classmethod
    def of(cls, job: Job) -> "Identity":
        sources = checksums(job.target)
        info = msgspec.structs.replace(
            describe(job),
            sources=digest(sources),
            software=build_of(job.target, job.variables),
            hardware=hardware_of(job.target),
        )
        return cls(info, sources)

    def difference_from(self, stored: RunInfo, folder: Path) -> str:
        """The differences that keep this job from adding to the run in `folder`. Empty if none.

        A folder of an earlier release is compared on what that release recorded.
        """
        differences = [
            *self._in_options(stored),
            *environment_changes(stored, self.info.environment),
        ]
        if stored.software and (software := self.info.software):
            differences += software.core_differences(stored.software)
            differences += software.other_differences(stored.software)
        if stored.sources:
            differences += self._in_sources(stored, folder)
        return some(differences, 3)

    def is_only_narrowed_otherwise(self, stored: RunInfo, folder: Path) -> bool:
        """Whether options such as `-k` are all that keeps this job from adding to that run."""
        if Coverage([stored]).narrowing == Coverage([self.info]).narrowing:
            return False
        narrowed_alike = msgspec.structs.replace(self.info, selection=stored.selection)
        return not Identity(narrowed_alike, self.sources).difference_from(stored, folder)

    def _in_options(self, stored: RunInfo) -> Iterator[str]:
        before = _options(stored)
        for name, now in _options(self.info).items():
            if before[name] != now:
                yield f"{name} changed from {before[name] or 'none'} to {now or 'none'}"
        if are_other_labels(stored.label, self.info.label):
            yield f"--label changed from {stored.label} to {self.info.label}"

    def _in_sources(self, stored: RunInfo, folder: Path) -> Iterator[str]:
        if self.info.sources == stored.sources:
            return
        if (before := stored_checksums(folder)) is None:
            yield "the tests or torch changed"
        elif changed := changed_sources(before, self.sources):
            yield f"{some(changed)} changed"


def stored_checksums(folder: Path) -> dict[str, int] | None:
    """The checksums of the sources with which a folder's run began, if they can be read."""
    try:
        return msgspec.json.decode((folder / run_folder.SOURCES).read_bytes(), type=dict[str, int])
    except (OSError, msgspec.DecodeError):
        return None


def _options(info: RunInfo) -> dict[str, object]:
    own = {meaning: getattr(info, name) for name, meaning in _SAME_TO_GO_ON.items()}
    return own | {f"the {name}": value for name, value in Coverage([info]).choices.items()}
