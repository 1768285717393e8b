"""The names of tests and of test files. A file is its path under `test/`, with `.py`."""

from __future__ import annotations

import functools
import hashlib
import re
import sys
from typing import NamedTuple

_ADDRESS = re.compile(r"(?<= at 0x)[0-9a-fA-F]{4,}")
# Names that run_test.py accepts and that stand for neither a file nor pytest.
NOT_FILES = ("doctests", "test_autoload_enable", "test_autoload_disable")
RUN_PER_BACKEND = (
    "distributed/test_distributed_spawn.py",
    "distributed/algorithms/quantization/test_quantization.py",
)
DTYPE_SEPARATOR = ","


class TestId(str):
    """A pytest node id, `FILE::CLASS::NAME`. `FILE` alone is the id of the file's own result.

    The id of a collected test also carries the test's operator and dtype, so that they reach
    every place where the table is asked about the test. They play no part in comparing ids.
    """

    __slots__ = ()
    __test__ = False  # Otherwise pytest would take this for a test class.

    op: str = ""
    """Such as `nn.functional.conv2d`. Empty if the test has none, or if that is not known."""
    dtype: str = ""
    """Such as `float16`, or `float16,int64` for a pair. Empty if none, or if not known."""
    knows_operator: bool = False
    """Whether `op` and `dtype` were read from the test. Plain JUnit does not have them."""

    def with_operator(self, op: str, dtype: str) -> TestId:
        return collected_id(self, op, dtype)

    def respelt(self, text: str) -> TestId:
        """The same test under another text, such as one with its secrets masked."""
        return collected_id(text, self.op, self.dtype) if self.knows_operator else TestId(text)

    @property
    def dtypes(self) -> list[str]:
        return self.dtype.split(DTYPE_SEPARATOR) if self.dtype else []

    @property
    def file(self) -> str:
        return self.partition("::")[0]

    @property
    def is_file(self) -> bool:
        return "::" not in self

    @property
    def segments(self) -> tuple[str, str, str]:
        """The file, the class and the name. Either of the last two may be empty."""
        file, _, rest = self.partition("::")
        cls, separator, name = rest.partition("::")
        return (file, cls, name) if separator and "[" not in cls else (file, "", rest)

    @property
    def cls(self) -> str:
        return self.segments[1]

    @property
    def name(self) -> str:
        return self.segments[2]

    def without_addresses(self) -> TestId:
        """Some names hold `<function f at 0x7f...>`, which differs in every process."""
        return self.respelt(_ADDRESS.sub("", self)) if " at 0x" in self else self


class _CollectedId(TestId):
    __slots__ = ("dtype", "op")
    knows_operator = True


def collected_id(text: str, op: str, dtype: str) -> TestId:
    """The id of a test whose operator and dtype are known, though either may be empty."""
    test = _CollectedId(text)
    test.op, test.dtype = sys.intern(op), sys.intern(dtype)
    return test


class ResultKey(NamedTuple):
    """A test under one variant: the tag, such as `dist-gloo-init-file`, of one run of its file."""

    id: TestId
    variant: str = ""

    def __str__(self) -> str:
        return f"{self.id} [{self.variant}]" if self.variant else self.id


@functools.lru_cache(maxsize=4096)
def file_name(text: str) -> str:
    """`test_nn.py` for `test_nn`, `test/test_nn.py` or `.\\test\\test_nn.py`; `nn/*` for `nn/`."""
    name = text.strip().replace("\\", "/").removeprefix("./").removeprefix("test/")
    if name.endswith("/"):
        return f"{name}*"
    stem = name.removesuffix(".py")
    if stem in NOT_FILES:
        return stem
    return name if not name or name.endswith("*") else f"{stem}.py"


def is_distributed(file: str) -> bool:
    return file.startswith("distributed/")


def part_of(name: str, parts: int) -> int:
    """The part of a split file, counted from 1, that a test falls in on every machine."""
    digest = hashlib.sha256(name.encode(errors="replace")).digest()
    return int.from_bytes(digest[:8], "big") % parts + 1


def backend_of(variant: str) -> str:
    """`gloo` for `dist-gloo-init-file`; empty for a test with no variant."""
    match = re.match(r"dist-([^-]+)", variant)
    return match[1] if match else ""
