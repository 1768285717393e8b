"""Which files pytest would collect in a folder, going by its settings.

The settings are read without pytest, since `plan` lists a suite's files on machines that have
none. Before a run, `runner.launch.setup_check` asks pytest itself whether a file is lacking.
"""

import argparse
import configparser
import fnmatch
import itertools
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.support.errors import UserError
from runner.support.files import shown, text_if_any

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_OWN_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
"""These count even if they are empty."""
SETTINGS_FILES = (*_OWN_FILES, "pyproject.toml", "tox.ini", "setup.cfg")
"""In the order in which pytest tries them."""


@dataclass(frozen=True)
class FileRules:
    patterns: Sequence[str]
    """pytest's `python_files`."""
    places: Sequence[Path]
    """The folders and files that `testpaths` names, or else the root."""
    has_doctests: bool

    def collects(self, path: Path) -> bool:
        if path.suffix != ".py" or not any(map(path.is_relative_to, self.places)):
            return False
        if path in self.places or any(_matches(pattern, path) for pattern in self.patterns):
            return True
        return self.has_doctests and ">>>" in text_if_any(path)


def read_file_rules(root: Path, flags: Sequence[str]) -> FileRules:
    """The rules that `pytest FLAGS` would follow when it is started in `root`."""
    path, settings = _find_settings(root)
    try:
        options = _options([*_words(settings.get("addopts", "")), *flags])
        settings = dict(settings)
        for override in options.override_ini:
            name, _, value = override.partition("=")
            settings[name] = value
        patterns = _words(settings.get("python_files", "test_*.py *_test.py"))
        places = []
        if path.parent == root:  # pytest applies `testpaths` only when started beside its settings.
            for pattern in _words(settings.get("testpaths", "")):
                places += _expand(root, pattern)
    except (ValueError, TypeError, argparse.ArgumentError) as error:
        raise _unreadable(path, error) from None
    return FileRules(patterns, places or [root], options.doctest_modules)


def _find_settings(root: Path) -> tuple[Path, Mapping[str, Any]]:
    for folder, name in itertools.product((root, *root.parents), SETTINGS_FILES):
        path = folder / name
        if path.is_file():
            try:
                settings = _section(path)
            except (tomllib.TOMLDecodeError, configparser.Error) as error:
                raise _unreadable(path, error) from None
            if settings is not None or name in _OWN_FILES:
                return path, settings or {}
    return root / "pytest.ini", {}


def _section(path: Path) -> Mapping[str, Any] | None:
    """pytest's section of a settings file. None if the file has no such section."""
    if path.suffix == ".toml":
        document = tomllib.loads(text_if_any(path))
        table = document.get("tool", {}) if path.name == "pyproject.toml" else document
        section: dict[str, Any] | None = table.get("pytest")
        return section and section.get("ini_options", section)
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text_if_any(path), shown(path))
    title = "tool:pytest" if path.suffix == ".cfg" else "pytest"
    return parser[title] if parser.has_section(title) else None


def _options(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("-o", "--override-ini", action="append", default=[])
    parser.add_argument("--doctest-modules", action="store_true")
    return parser.parse_known_args(words)[0]


def _words(value: str | Sequence[object]) -> list[str]:
    return shlex.split(value) if isinstance(value, str) else list(map(str, value))


def _expand(root: Path, pattern: str) -> list[Path]:
    """One entry of `testpaths`, which may have wildcards."""
    place = root / pattern
    return [place] if place.exists() or Path(pattern).is_absolute() else list(root.glob(pattern))


def _matches(pattern: str, path: Path) -> bool:
    """A pattern with a slash is matched against the end of the path, and any other by the name."""
    if "/" not in pattern:
        return fnmatch.fnmatch(path.name, pattern)
    whole = path.as_posix()
    return fnmatch.fnmatch(whole, pattern) or fnmatch.fnmatch(whole, f"*/{pattern}")


def _unreadable(path: Path, error: Exception) -> UserError:
    cause = " ".join(str(error).split())
    return UserError(f"pytest's settings in {shown(path)} cannot be read ({cause}); correct them")
