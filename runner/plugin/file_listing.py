"""A pytest plugin that lists the files which pytest would collect, without importing any of them.

The check before a run uses it under a `root`, where a conftest can make a test of any file.
"""

from __future__ import annotations

import json
from pathlib import Path

import pytest

from . import LISTING_OPTION

_FILES: list[Path] = []


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(LISTING_OPTION, dest="torchgate_listing", help="where to write the list")


def pytest_collection(session: pytest.Session) -> None:
    """Search where pytest would if it were started with no arguments."""
    config = session.config
    root = config.invocation_params.dir
    patterns = config.getini("testpaths") if config.rootpath == root else ()
    places: list[Path] = []
    for pattern in patterns:
        places += [root / pattern] if (root / pattern).exists() else root.glob(pattern)
    config.args[:] = map(str, places or [root])


@pytest.hookimpl(tryfirst=True)
def pytest_make_collect_report(collector: pytest.Collector) -> pytest.CollectReport | None:
    if not isinstance(collector, pytest.File) or isinstance(collector, pytest.Package):
        return None
    # pytest offers every `test*.txt` to doctest, such as `test_requirements.txt`.
    is_doctest = type(collector).__name__.startswith("Doctest")
    if not is_doctest or b">>>" in collector.path.read_bytes():
        _FILES.append(collector.path)
    return pytest.CollectReport(collector.nodeid, "passed", None, [])


def pytest_collection_finish(session: pytest.Session) -> None:
    listing = Path(session.config.option.torchgate_listing)
    listing.write_text(json.dumps(list(map(str, _FILES))), encoding="utf-8")
