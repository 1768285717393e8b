"""The record of kernels as it travels, and the notes from which it is made.

`runner.operators.kernels` makes the record and reads it. All other code only passes it on.
"""

from msgspec import Struct

from runner.model.ids import TestId


class KernelNote(Struct, frozen=True, omit_defaults=True):
    """What a test process has seen since its last note: in one test, or else outside its tests."""

    variant: str = ""
    test: TestId | None = None
    kernels: tuple[int, ...] = ()
    names: dict[str, int] = {}
    """The kernels that this process has not named before, each with its number from now on."""
    is_unobserved: bool = False
    """Whether calls may have gone unseen, as in a child process that had no observer."""
    sources: dict[str, int] = {}
    """The checksum of each source file that the process has newly loaded."""
    listing: str = ""
    """After the whole file was collected: a digest of its tests and their parameters."""
    other_tests: tuple[tuple[str, str, str], ...] = ()
    """The id, operator and dtype of each collected test that the run is not about."""
    registered: str = ""
    """At the end: the kernels that the device has, with spaces between them."""


class KernelRecord(Struct, frozen=True):
    """The kernels that the tests of one suite call, on one kind of machine."""

    files: dict[str, bytes] = {}
    """Each test file is packed by itself, so that records can be merged without unpacking all."""
    registered: str = ""
    """The kernels that the device has, with spaces between them."""

    def __bool__(self) -> bool:
        return bool(self.files)
