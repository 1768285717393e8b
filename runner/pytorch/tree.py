"""A folder of test files: PyTorch's own, or the `root` of a team's suite."""

import functools
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from runner.model.ids import file_name, is_distributed
from runner.model.selectors import glob
from runner.pytorch.code_files import worth_searching
from runner.pytorch.pytest_settings import SETTINGS_FILES, read_file_rules
from runner.support.errors import UserError
from runner.support.files import shown, text_if_any, walk
from runner.support.processes import Command, capture

# A port number in the source, or the use of a PyTorch helper or launcher that has a fixed port.
_FIXED_PORT = re.compile(
    r"(?i:port)\W{1,8}[1-9]\d{3}|(?:localhost|127\.0\.0\.1):[1-9]|_dynamo_dist_per_rank_init"
    r"|DynamoDistributed\w+TestCase|torchrun|torch\.distributed\.(?:run|launch)"
)


@dataclass(frozen=True)
class TestTree(ABC):
    root: Path
    program: ClassVar[str]
    """The program that launches its files, as messages name it."""

    @property
    def tests(self) -> Path:
        """The folder in which the tests run, and to which their ids are relative."""
        return self.root

    @functools.cached_property
    @abstractmethod
    def files(self) -> list[str]:
        """Every file that can be launched."""

    def path_of(self, file: str) -> Path:
        return self.tests / file

    def text_of(self, file: str) -> str:
        return text_if_any(self.path_of(file))

    def size(self, file: str) -> int:
        path = self.path_of(file)
        return path.stat().st_size if path.is_file() else 0

    def owners(self, file: str) -> tuple[str, ...]:
        """The labels of a line such as `# Owner(s): ["module: nn"]`."""
        line = re.search(r"^# ?Owner\(s\):(.*)", self.text_of(file), re.MULTILINE)
        return tuple(re.findall(r"""["']([^"']+)["']""", line[1])) if line else ()

    def is_serial(self, file: str) -> bool:
        """Whether the file must run with nothing beside it."""
        return is_distributed(file)

    def shares_state(self, file: str) -> bool:
        """Whether the file uses something of the machine that other such files use too, such as
        a fixed port or a build folder in the tree."""
        return is_distributed(file) and _FIXED_PORT.search(self.text_of(file)) is not None

    def sources(self) -> list[Path]:
        """The files on which the results depend."""
        return [*self._python_files(), *(self.root / name for name in SETTINGS_FILES)]

    @functools.cached_property
    def commit(self) -> str:
        return self._git("rev-parse", "HEAD").rpartition("\n")[2]

    def _git(self, *arguments: str) -> str:
        answer = capture(Command(["git", *arguments], self.root, os.environ), 30)
        return answer.output.strip() if answer.status == 0 else ""

    def _python_files(self) -> Iterator[Path]:
        return self.tests.rglob("*.py")


@dataclass(frozen=True)
class OwnTree(TestTree):
    """A team's own tests."""

    patterns: tuple[str, ...] = ()
    """The files that the suite names. They count even if pytest would not find them by itself."""
    pytest_flags: tuple[str, ...] = ()
    program: ClassVar[str] = "pytest"

    @functools.cached_property
    def files(self) -> list[str]:
        return sorted(self._paths)

    def path_of(self, file: str) -> Path:
        return self._paths.get(file, self.root / file)

    def name_of(self, path: Path) -> str:
        """A file's name in ids. Such a name always ends in `.py`, as in `cases/add.yaml.py`."""
        return file_name(path.relative_to(self.root).as_posix())

    def sources(self) -> list[Path]:
        """Also the settings above the root, and the files that are edited in its repository."""
        above = []
        for parent in self.root.parents:
            above += [parent / name for name in (*SETTINGS_FILES, "conftest.py")]
        return [*super().sources(), *self._paths.values(), *above, *self.edited()]

    @functools.cached_property
    def repository(self) -> Path | None:
        """The top folder of the git repository that holds the root."""
        top = self._git("rev-parse", "--show-toplevel")
        return Path(top) if top else None

    def edited(self) -> list[Path]:
        """The tracked files that differ from the commit, except the table's, which may change."""
        paths = self._git_paths("diff", "--name-only", "HEAD")
        return [path for path in paths if not _may_be_of_the_table(path)]

    def untracked(self) -> list[Path]:
        """The files and folders that git does not track, ignored ones included."""
        return self._git_paths("ls-files", "--others", "--directory", "--full-name", ":/")

    def _git_paths(self, command: str, *arguments: str) -> list[Path]:
        if self.repository is None:
            return []
        names = self._git(command, "-z", *arguments).split("\0")
        return [self.repository / name for name in names if name]

    @functools.cached_property
    def _paths(self) -> dict[str, Path]:
        paths: dict[str, Path] = {}
        rules = read_file_rules(self.root, self.pytest_flags)
        for path in self._all_files():
            name = self.name_of(path)
            is_test_file = rules.collects(path) or self._is_named(path)
            if is_test_file and paths.setdefault(name, path) != path:
                both = f"{shown(path)} and {shown(paths[name])}"
                raise UserError(
                    f"{both} would both be named {name}; give each its own suite's root"
                )
        return paths

    def _is_named(self, path: Path) -> bool:
        """Whether the suite names a file. A whole folder, such as `ops/`, does not name helpers."""
        ending = ".py" if path.suffix == ".py" else f"{path.suffix}.py"
        patterns = (pattern for pattern in self.patterns if pattern.endswith(ending))
        can_be_named = bool(path.suffix) and path.name not in ("conftest.py", "__init__.py")
        return can_be_named and any(glob(pattern, self.name_of(path)) for pattern in patterns)

    def _python_files(self) -> Iterator[Path]:
        return (path for path in self._all_files() if path.suffix == ".py")

    def _all_files(self) -> Iterator[Path]:
        for here, subfolders, names in walk(self.root):
            subfolders[:] = worth_searching(subfolders, names)
            yield from (here / name for name in names if not name.startswith("."))


def _may_be_of_the_table(path: Path) -> bool:
    return path.suffix in (".yaml", ".yml") or path.parent.name == "counts"
