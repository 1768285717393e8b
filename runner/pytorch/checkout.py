"""A PyTorch source tree, read without importing torch."""

import ast
import functools
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from runner.model.ids import file_name
from runner.pytorch.serial_lists import SerialList, read_serial_lists
from runner.pytorch.tree import TestTree
from runner.support.console import note
from runner.support.errors import UserError
from runner.support.files import text_if_any
from runner.support.processes import Command, capture

# This file is meant to fail, and run_test.py turns that into a pass only when CI is set.
_SANITY_CHECK = "test_ci_sanity_check_fail"


@dataclass(frozen=True)
class Checkout(TestTree):
    program: ClassVar[str] = "run_test.py"

    @classmethod
    def at(cls, path: Path) -> "Checkout":
        root = path.expanduser().resolve()
        if (root / "run_test.py").is_file() and root.name == "test":
            root = root.parent
        for needed in ("test/run_test.py", "tools/testing/discover_tests.py"):
            if not (root / needed).is_file():
                raise UserError(
                    f"{path} has no {needed}; give --pytorch a tree with PyTorch's test/, tools/ "
                    "and pytest.ini, or a git URL"
                )
        return cls(root)

    @property
    def tests(self) -> Path:
        return self.root / "test"

    @property
    def script(self) -> Path:
        return self.tests / "run_test.py"

    @property
    def slow_list(self) -> Path:
        """The tests that upstream has timed as slow, and treats as if they were marked so."""
        return self.tests / "slow_tests.json"

    def source(self, name: str) -> str:
        """The text of a file under the root, or nothing if it is absent."""
        return text_if_any(self.root / name)

    @property
    def version(self) -> str:
        return self.source("version.txt").strip()

    @functools.cached_property
    def commit(self) -> str:
        """Empty unless the checkout is a repository itself, and not a copy inside another one."""
        return super().commit if (self.root / ".git").exists() else ""

    @functools.cached_property
    def files(self) -> list[str]:
        """Every Python test file, by the checkout's own discovery."""
        script = self.root / "tools" / "testing" / "discover_tests.py"
        answer = capture(Command([sys.executable, str(script)], self.tests, os.environ), 120)
        try:
            names = set(ast.literal_eval(answer.last_line))
        except (SyntaxError, ValueError):
            message = f"{script} did not list the tests ({answer.last_line}); repair the checkout"
            raise UserError(message) from None
        names.discard(_SANITY_CHECK)
        return sorted(file_name(name) for name in names if not name.startswith("cpp/"))

    @functools.cached_property
    def flags(self) -> set[str]:
        """The options that this run_test.py defines. It would hand any other on to pytest."""
        flags: set[str] = set()
        for node in ast.walk(self._syntax):
            if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "add_argument":
                for argument in node.args:
                    flags.update(_strings(argument))
        return flags

    def is_serial(self, file: str) -> bool:
        return "distributed" in file or bool(self._lists_with(file))

    def shares_state(self, file: str) -> bool:
        is_listed = any(not serial_list.is_for_memory for serial_list in self._lists_with(file))
        return is_listed or super().shares_state(file)

    def require_writable(self) -> None:
        try:
            (self.tests / "test-reports").mkdir(exist_ok=True)
            tempfile.TemporaryFile(dir=self.tests).close()
        except OSError as error:
            raise UserError(
                f"run_test.py writes into {self.tests}, which is read-only ({error.strerror}); "
                "copy the checkout to a writable place and give that to --pytorch"
            ) from None

    @functools.cached_property
    def _syntax(self) -> ast.Module:
        try:
            return ast.parse(self.source("test/run_test.py"))
        except SyntaxError as error:
            message = f"{self.script}:{error.lineno}: {error.msg}; repair it, or use a newer Python"
            raise UserError(message) from None

    @functools.cached_property
    def _serial_lists(self) -> list[SerialList]:
        lists = read_serial_lists(self._syntax)
        for serial_list in lists:
            if not serial_list.is_whole:
                note(
                    f"torchgate cannot read all of run_test.py's {serial_list.title}, so its files "
                    "may run beside others; if they collide, give --jobs 1"
                )
        return lists

    def _lists_with(self, file: str) -> list[SerialList]:
        name = file.removesuffix(".py")
        return [serial_list for serial_list in self._serial_lists if name in serial_list.names]


def _strings(node: ast.AST) -> list[str]:
    constants = (child.value for child in ast.walk(node) if isinstance(child, ast.Constant))
    return [value for value in constants if isinstance(value, str)]
