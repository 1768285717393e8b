"""The names of tests and of test files. A file is its path under `test/`, with `.py`."""

from __future__ import annotations

import functools
import hashlib
import re
from typing import NamedTuple

_ADDRESS = re.compile(r"(?<= at 0x)[0-9a-fA-F]{4,}")
# Names that run_test.py accepts and that stand for neither a file nor pytest.
NOT_FILES = ("doctests", "test_autoload_enable", "test_autoload_disable")
RUN_PER_BACKEND = (
    "distributed/test_distributed_spawn.py",
    "distributed/algorithms/quantization/test_quantization.py",
)


class TestId(str):
    """A pytest node id, `FILE::CLASS::NAME`. `FILE` alone is the id of the file's own result."""

    __slots__ = ()
    __test__ = False  # pytest would take it for a test class

    @property
    def file(self) -> str:
        return self.partition("::")[0]

    @property
    def is_file(self) -> bool:
        return "::" not in self

    @property
    def parts(self) -> tuple[str, str, str]:
        """The file, the class and the name. Either of the last two may be empty."""
        file, _, rest = self.partition("::")
        cls, separator, name = rest.partition("::")
        return (file, cls, name) if separator and "[" not in cls else (file, "", rest)

    @property
    def cls(self) -> str:
        return self.parts[1]

    @property
    def name(self) -> str:
        return self.parts[2]

    def without_addresses(self) -> TestId:
        """Some names hold `<function f at 0x7f...>`, which differs in every process."""
        return TestId(_ADDRESS.sub("", self)) if " at 0x" in self else self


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
    """Which of `parts` parts, counted from 1, a name falls in. The same on every machine."""
    digest = hashlib.sha256(name.encode(errors="replace")).digest()
    return int.from_bytes(digest[:8], "big") % parts + 1


def backend_of(variant: str) -> str:
    """`gloo` for `dist-gloo-init-file`; empty for a test with no variant."""
    match = re.match(r"dist-([^-]+)", variant)
    return match[1] if match else ""
