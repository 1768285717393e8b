"""Suites: which files run with which flags. The built-in ones follow upstream's CI."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from runner.model.runs import SuitePart
from runner.model.selectors import glob

CHECKOUT = Path("{pytorch}")


@dataclass(frozen=True)
class Phase:
    """Some files of a suite, which run with the same flags."""

    files: tuple[str, ...]
    exclude: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    on_request: tuple[str, ...] = ()
    """Further files that `--include` may name."""
    without_jit_executors: bool = False
    """Whether it leaves out the JIT executors' files, in a checkout whose own CI does."""


@dataclass(frozen=True)
class Suite:
    name: str
    """A suite with `part_of` has its parent's, under which its runs are judged and recorded."""
    description: str
    phases: tuple[Phase, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    pytest_flags: tuple[str, ...] = ()
    timeout: float | None = None
    import_timeout: float | None = None
    shards: int = 1
    runner: str = "ubuntu-latest"
    platform: str = ""
    devices: int = 0
    workers_per_device: int | None = None
    split: bool | None = None
    max_recovered: int | None = None
    record_kernels: bool = False
    health_check: tuple[str, ...] = ()
    sample_files: tuple[str, ...] = ()
    """A few minutes' worth of files, for the sample to run in place of all."""
    root: Path | None = None
    """The folder of a team's own tests. It may start with `CHECKOUT`."""
    multi_device_only: bool = False
    """Whether it runs only the tests that need several devices."""
    part: SuitePart = field(default_factory=SuitePart)

    @property
    def own_name(self) -> str:
        """The name that the user types, and that the suite's folder has."""
        return self.part.name or self.name

    @property
    def needs_checkout(self) -> bool:
        return self.root is None or self.root.is_relative_to(CHECKOUT)

    @property
    def splits_files(self) -> bool:
        """Whether a file's tests may be divided. PyTorch's files allow it, since upstream does so
        too."""
        return self.root is None if self.split is None else self.split

    @property
    def patterns(self) -> tuple[str, ...]:
        """The `files` of all phases."""
        return tuple(itertools.chain.from_iterable(phase.files for phase in self.phases))

    def files_in(self, available: Iterable[str]) -> list[str]:
        files = filter(self.part.has_file, available)
        return [file for file in files if any(_holds(phase, file) for phase in self.phases)]

    def is_home_of(self, file: str) -> bool:
        """Whether the file belongs here. `default` is also the home of those it runs on request."""
        return bool(self.phase_for(file) if self.name == "default" else self.files_in([file]))

    def excludes(self, file: str) -> bool:
        return all(_matches_any(phase.exclude, file) for phase in self.phases)

    def phase_for(self, file: str) -> Phase | None:
        """The phase that runs a file, always or on request. None if it has no place here."""
        if self.part.files and not self.files_in([file]):
            return None
        for phase in self.phases:
            if _holds(phase, file):
                return phase
        for phase in reversed(self.phases):
            if _matches_any(phase.on_request, file):
                return phase
        return None


def _holds(phase: Phase, file: str) -> bool:
    return _matches_any(phase.files, file) and not _matches_any(phase.exclude, file)


def _matches_any(patterns: Iterable[str], file: str) -> bool:
    return any(glob(pattern, file) for pattern in patterns)


_NOT_DEFAULT = ("distributed/*", "test_quantization*")
_DEFAULT = Phase(
    ("*",), _NOT_DEFAULT, on_request=("test_quantization*",), without_jit_executors=True
)
_QUICK = ("test_comparison_utils.py", "test_numpy_interop.py", "test_type_info.py")

BUILT_IN = (
    Suite(
        "smoke",
        "A few quick files, to see that everything is in place.",
        (Phase(_QUICK, on_request=("*",)),),
        sample_files=(*_QUICK, "test_license.py"),
    ),
    Suite(
        "default",
        "Everything but the distributed and quantization tests.",
        (_DEFAULT,),
        shards=6,
        sample_files=(*_QUICK, "test_complex.py", "test_itt.py", "test_view_ops.py"),
    ),
    Suite(
        "distributed",
        "The tests under distributed/, with all devices.",
        (Phase(("distributed/*",)),),
        shards=3,
        sample_files=(
            "distributed/_tools/test_sac_ilp.py",
            "distributed/test_c10d_pypg.py",
            "distributed/test_control_collectives.py",
            "distributed/test_fake_pg.py",
            "distributed/test_multi_threaded_pg.py",
            "distributed/test_serialization.py",
        ),
    ),
    Suite(
        "inductor",
        "Core tests compiled by Inductor, then Inductor's own tests.",
        (
            Phase(
                ("test_modules.py", "test_ops.py", "test_ops_gradients.py", "test_torch.py"),
                flags=("--inductor",),
                on_request=("*",),
            ),
            Phase(
                (
                    "inductor/test_aot_inductor.py",
                    "inductor/test_cpu_select_algorithm.py",
                    "inductor/test_torchinductor.py",
                    "inductor/test_torchinductor_opinfo.py",
                ),
                on_request=("inductor/*",),
            ),
        ),
        shards=2,
        sample_files=(
            "test_comparison_utils.py",  # It needs no C++ compiler.
            "inductor/test_indexing.py",
            "inductor/test_ordered_set.py",
            "inductor/test_utils.py",
        ),
    ),
    Suite(
        "dynamo",
        "The default tests, traced by Dynamo.",
        (
            Phase(
                ("*",),
                (*_NOT_DEFAULT, "inductor/*", "export/*", "functorch/test_aotdispatch*"),
                flags=("--dynamo",),
                without_jit_executors=True,
            ),
        ),
        sample_files=("test_comparison_utils.py", "test_type_info.py"),
    ),
    Suite(
        "slow",
        "The default files, with only the tests that are marked as slow.",
        (_DEFAULT,),
        env={"PYTORCH_TEST_WITH_SLOW": "1", "PYTORCH_TEST_SKIP_FAST": "1"},
        sample_files=("test_shape_ops.py", "test_sort_and_select.py"),
    ),
    Suite(
        "multigpu",
        "The tests outside distributed/ that need two devices.",
        (Phase(("*",), _NOT_DEFAULT, without_jit_executors=True),),
        devices=2,
        multi_device_only=True,
    ),
)
