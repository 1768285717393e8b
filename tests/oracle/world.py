"""A small PyTorch that holds the truth. A world never changes: each change makes a new one."""

import re
from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple

TOKEN = "hf_Zq81xW0pLm"
ERRORS = (
    "AssertionError: Tensor-likes are not close!",
    "RuntimeError: inductor has no lowering in distributed mode",
    f"PermissionError: the token {TOKEN} was refused",
)
IMPORT_ERROR = "ImportError: cannot import name 'triton'"
LEAK = "RuntimeError: a buffer was never freed"
OUT_OF_MEMORY = "torch.OutOfMemoryError: out of memory. Tried to allocate 2.00 GiB"
CRASH, CRASH_AT_EXIT = "crash (SIGSEGV)", "crash (SIGSEGV after the last test)"
OPS, DTYPES = ("add", "erf", "erfc"), ("float32", "float64")
VARIANTS = ("dist-gloo-init-file", "dist-mpi-init-file")
RELEASES, PYTHONS = ("2.12", "2.13"), ("3.11", "3.12")


class Deed(str, Enum):
    """What a test does."""

    PASSES = "passes"
    FAILS = "fails"
    SKIPS = "skips"
    CRASHES = "crashes"
    HANGS = "hangs"
    FLAKES = "flakes"
    """It fails the first time that a run tries it, and passes after that."""
    FAILS_AFTER_NEIGHBOUR = "fails after its neighbour"
    CRASHES_AFTER_NEIGHBOUR = "crashes after its neighbour"
    NEEDS_ROOM = "runs out of memory beside another worker"


IN_ORDER = (Deed.FAILS_AFTER_NEIGHBOUR, Deed.CRASHES_AFTER_NEIGHBOUR)


class Fault(str, Enum):
    """What a file does outside its tests."""

    NONE = "works"
    EXITS_AT_IMPORT = "exits at import"
    FAILS_AT_IMPORT = "fails at import"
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

    def __str__(self):
        return f"{self.id} [{self.variant}]" if self.variant else self.id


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
    error: str = ""
    only_under: str = ""
    """If this names a variant, the test passes under the other variants."""
    neighbour: int | None = None
    """The number of the test that must have run in the same process for this one to go wrong."""

    def deed_under(self, variant):
        return self.deed if self.only_under in ("", variant) else Deed.PASSES


@dataclass(frozen=True)
class File:
    name: str
    tests: tuple[Test, ...]
    variants: tuple[str, ...] = ("",)
    fault: Fault = Fault.NONE
    only_under: str = ""
    """If this names a variant, the file has its fault under that variant only."""
    edits: int = 0
    """How often the file's source has been edited."""

    def fault_under(self, variant):
        return self.fault if self.only_under in ("", variant) else Fault.NONE

    def key_of(self, test, variant):
        return Key(f"{self.name}::{test.cls}::{test.name}", variant)

    def cases(self):
        """The key and the test of each result that the file can give."""
        for variant in self.variants:
            if self.fault_under(variant) is Fault.FAILS_AT_IMPORT:
                return  # run_test.py does not go on to the next backend
            if self.fault_under(variant) is not Fault.EXITS_AT_IMPORT:
                yield from ((self.key_of(test, variant), test) for test in self.tests)

    def with_tests(self, changed):
        """The file in which these tests take the place of those with the same numbers."""
        by_number = {test.number: test for test in changed}
        return replace(self, tests=tuple(by_number.get(test.number, test) for test in self.tests))


@dataclass(frozen=True)
class Build:
    release: str = RELEASES[0]
    nightly: int = 1
    python: str = PYTHONS[0]
    package: int = 1
    """The version of the package that holds the backend's kernels."""

    @property
    def family(self):
        return self.release, self.python

    @property
    def torch(self):
        return f"{self.release}.0.dev{self.nightly}"


@dataclass(frozen=True)
class World:
    suite: str
    files: tuple[File, ...]
    build: Build = Build()

    def file(self, name):
        return next((file for file in self.files if file.name == name), None)

    def name_today(self, name):
        """The name under which this world has a file that may have been renamed."""
        heirs = (file.name for file in self.files if first_name(file.name) == first_name(name))
        return next(heirs, name)

    def cases(self):
        return {key: test for file in self.files for key, test in file.cases()}

    def with_file(self, name, changed):
        """The world in which `changed` takes the place of a file. None deletes the file."""
        files = (changed if file.name == name else file for file in self.files)
        return replace(self, files=tuple(filter(None, files)))

    def with_build(self, **changes):
        return replace(self, build=replace(self.build, **changes))


def first_name(file_name):
    """The name that a file had before any rename, since each rename only adds a number to it."""
    return re.sub(r"(_\d+)+\.py$", ".py", file_name)


def first_world(suite):
    """Each suite has a file of over ten results, so that one of them is a tolerated loss."""
    numbers = iter(range(100))

    def plain(*names):
        return tuple(Test(next(numbers), *name.split("::")) for name in names)

    def of_operators():
        return tuple(
            Test(next(numbers), "TestCommonCPU", f"test_{check}_{op}_cpu_{dtype}", op, dtype)
            for check in ("basic", "out")
            for op in OPS
            for dtype in DTYPES
        )

    twins = ("TestConv::test_basic", "TestConv::test_bias", "TestPool::test_basic")
    if suite == "distributed":
        names = ("barrier", "basic", "gather", "reduce", "scatter", "send")
        collectives = plain(*(f"TestBackend::test_{name}" for name in names))
        files = (
            File("distributed/test_distributed_spawn.py", collectives, VARIANTS),
            File("distributed/test_layers.py", plain(*twins)),
        )
    else:
        files = (
            File("test_ops.py", of_operators()),
            File("inductor/test_layers.py", plain(*twins)),
            File("test_fft.py", plain("TestFFT::test_basic", "TestFFT::test_shift")),
        )
    return World(suite, files)
