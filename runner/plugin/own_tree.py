"""Under plain pytest: one file in one process, with the tree's own settings otherwise in force."""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest


class OneFile:
    def __init__(self, path: str, early_config: pytest.Config, parser: pytest.Parser) -> None:
        self._path = path
        self._keyword = parser.parse_known_args(early_config.getini("addopts")).keyword

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, None]:
        option = config.option
        # pytest-xdist is switched off, since torchgate has its own workers.
        option.numprocesses, option.dist, option.tx = 0, "no", []
        # torchgate's -k has replaced the one in the settings, and both must hold.
        if self._keyword and option.keyword != self._keyword:
            keywords = filter(None, (self._keyword, option.keyword))
            option.keyword = " and ".join(f"({keyword})" for keyword in keywords)
        if getattr(option, "randomly_seed", None) == "default":
            option.randomly_seed = 1
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        is_wanted = self._path and not _is_ignored(session, Path(self._path))
        session.config.args[:] = [self._path] if is_wanted else []


def _is_ignored(session: pytest.Session, file: Path) -> bool:
    """Whether `collect_ignore` or `--ignore` has the file. pytest does not ask this about a file
    that is named on its command line."""
    config = session.config
    for path in (file, *file.parents):
        if config.invocation_params.dir not in path.parents:
            break
        if session.gethookproxy(path).pytest_ignore_collect(collection_path=path, config=config):
            return True
    return False
