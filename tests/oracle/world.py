"""A small PyTorch that holds the truth. A world never changes: each change makes a new one."""

import functools
import itertools
from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple

OPS = ("add", "erf", "erfc", "fft.fft", "sin", "tan")
DTYPES = ("float32", "float64")
VARIANTS = ("dist-gloo-init-file", "dist-mpi-init-file")
RELEASES, PYTHONS = ("2.12", "2.13", "2.14"), ("3.11", "3.12")
ARCHS = {"cpu": ("x86_64", "aarch64", "ppc64le"), "cuda": ("sm80", "sm90", "sm100")}


class Deed(str, Enum):
    """What a test does."""

    PASSES = "passes"
    FAILS = "fails"
    SKIPS = "skips"
    CRASHES = "crashes"
    HANGS = "hangs"
    FAILS_AS_EXPECTED = "fails as PyTorch expects"
    SURPRISES = "passes against PyTorch's expectation"
    # These go wrong the first time, or the first two times, that a run tries them.
    FLAKES = "flakes"
    FLAKES_TWICE = "flakes twice"
    FAILS_THEN_SKIPS = "fails and then skips"
    CRASHES_ONCE = "crashes once"
    HANGS_ONCE = "hangs once"
    # These depend on whether their neighbour has run in the same process.
    FAILS_AFTER_NEIGHBOUR = "fails after its neighbour"
    CRASHES_AFTER_NEIGHBOUR = "crashes after its neighbour"
    HANGS_AFTER_NEIGHBOUR = "hangs after its neighbour"
    NEEDS_NEIGHBOUR = "fails without its neighbour"
    # These go wrong only beside another worker.
    NEEDS_MEMORY = "runs out of memory beside another worker"
    NEEDS_PORT = "finds its port taken beside another worker"
    SKIPS_FOR_MEMORY = "skips beside another worker"
    IS_KILLED = "is killed beside another worker"
    NEEDS_DEVICE = "fails obscurely on a shared accelerator"
    COLLIDES = "fails beside another worker in its file"
    FAILS_WARM = "fails after a warm start"


class Fault(str, Enum):
    """What a file does outside its tests."""

    NONE = "works"
    EXITS_AT_IMPORT = "exits at import"
    FAILS_AT_IMPORT = "fails at import"
    FLAKES_AT_IMPORT = "fails at its first import"
    """It does not in a shard, since the truth has no file of which only a part was collected."""
    NEEDS_MEMORY = "runs out of memory at import beside another worker"
    CRASHES_AT_EXIT = "crashes at exit"
    LEAKS = "leaks"
    """Its last test leaves something behind, for which the module's teardown then fails."""


class Key(NamedTuple):
    """What gets one result: a test under one variant, or a file."""

    id: str
    variant: str = ""

    @property
    def file(self):
        return self.id.partition("::")[0]

    @property
    def is_file(self):
        return "::" not in self.id

    def __str__(self):
        return f"{self.id} [{self.variant}]" if self.variant else self.id


class Family(NamedTuple):
    """A kind of machine, with its release of torch."""

    platform: str
    arch: str
    release: str
    python: str

    def __str__(self):
        return f"{self.arch} with torch {self.release} and Python {self.python}"


@dataclass(frozen=True)
class Test:
    __test__ = False

    number: int
    """The number is unique in the world, and stays the same when the test is renamed."""
    cls: str
    name: str
    op: str = ""
    dtype: str = ""
    deed: Deed = Deed.PASSES
    error: str = "numbers"
    """The name of the error with which it fails, if it does."""
    only_on: str = ""
    """If this names a variant, an arch or a Python, the test passes everywhere else."""
    neighbour: int | None = None
    """The number of the test that preceded this one when it got its deed."""


@dataclass(frozen=True)
class File:
    name: str
    tests: tuple[Test, ...]
    variants: tuple[str, ...] = ("",)
    fault: Fault = Fault.NONE
    only_on: str = ""
    """If this names a variant, an arch or a Python, the file has its fault only there."""
    edits: int = 0
    """How often the file's source has been edited."""
    seconds: int = 2
    """How long each of its tests takes."""

    def key_of(self, test, variant):
        return Key(f"{self.name}::{test.cls}::{test.name}", variant)

    def with_tests(self, changed):
        """The file in which these tests take the place of those with the same numbers."""
        by_number = {test.number: test for test in changed}
        return replace(self, tests=tuple(by_number.get(test.number, test) for test in self.tests))


@dataclass(frozen=True)
class World:
    suite: str
    files: tuple[File, ...]
    family: Family
    nightly: int = 1
    package: int = 1
    """The version of the package that holds the backend's kernels."""

    @property
    def torch(self):
        return f"{self.family.release}.0.dev{self.nightly}"

    @property
    def build(self):
        return self.family, self.nightly, self.package

    def file(self, name):
        return next((file for file in self.files if file.name == name), None)

    def deed_of(self, test, variant):
        return test.deed if test.only_on in ("", variant, *self.family) else Deed.PASSES

    def fault_of(self, file, variant):
        return file.fault if file.only_on in ("", variant, *self.family) else Fault.NONE

    @functools.cached_property
    def cases(self):
        """The test of each result that the files can give, in the order in which they run."""
        cases = {}
        for file in self.files:
            for variant in file.variants:
                fault = self.fault_of(file, variant)
                if fault is Fault.FAILS_AT_IMPORT:
                    break  # run_test.py does not go on to the next backend.
                if fault is not Fault.EXITS_AT_IMPORT:
                    cases |= {file.key_of(test, variant): test for test in file.tests}
        return cases

    @property
    def troubled_tests(self):
        """For each test that goes wrong: the position of its file, and its own in that file."""
        positions = []
        for file, source in enumerate(self.files):
            for test, candidate in enumerate(source.tests):
                if candidate.deed not in (Deed.PASSES, Deed.SKIPS):
                    positions.append((file, test))
        return positions

    def with_file(self, name, changed):
        """The world in which `changed` takes the place of a file. None deletes the file."""
        files = (changed if file.name == name else file for file in self.files)
        return replace(self, files=tuple(filter(None, files)))


def first_world(suite, platform, is_big):
    """A loss is a problem from 4 of 6 tests, from 6 of 12, and from 7 of the big file's 60."""
    numbers = itertools.count()

    def plain(*names):
        return tuple(Test(next(numbers), *name.split("::")) for name in names)

    layers = plain(
        *("TestConv::test_basic", "TestConv::test_bias", "TestConv::test_groups"),
        *("TestConv::test_stride", "TestPool::test_basic", "TestPool::test_ceil"),
    )
    if suite == "distributed":
        names = ("barrier", "basic", "gather", "reduce", "scatter", "send")
        collectives = plain(*(f"TestBackend::test_{name}" for name in names))
        files = (
            File("distributed/test_distributed_spawn.py", collectives, VARIANTS),
            File("distributed/test_layers.py", layers),
        )
    else:
        checks = ("basic", "out", "grad", "view", "meta") if is_big else ("basic", "out")
        of_operators = []
        for check, op, dtype in itertools.product(checks, OPS if is_big else OPS[:3], DTYPES):
            name = f"test_{check}_{op.replace('.', '_')}_{platform}_{dtype}"
            cls = f"TestCommon{platform.upper()}"
            of_operators.append(Test(next(numbers), cls, name, op, dtype))
        name = f"test_basic_erf_{platform}_float64"
        of_spectra = (Test(next(numbers), "TestFFT", name, "erf", "float64"),)
        files = (
            File("test_ops.py", tuple(of_operators)),
            File("inductor/test_layers.py", layers),
            File("test_fft.py", of_spectra + plain("TestFFT::test_shift")),
        )
    return World(suite, files, Family(platform, ARCHS[platform][0], RELEASES[0], PYTHONS[0]))
