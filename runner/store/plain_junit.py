"""Runs made of JUnit files that anyone's `run_test.py` or pytest has written."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from runner.model.facts import Facts
from runner.model.ids import RUN_PER_BACKEND, ResultKey
from runner.model.records import Attempt, Record, Run, RunInfo, RunKind, Selection, combined
from runner.store.junit import BrokenReport, JUnitReport, launched_file, read_junit
from runner.support.files import shown

JUNIT_SUITE = "junit"
_VARIANT_FOLDER = re.compile(r"dist-\w+(-init-\w+)?|-init-\w+")


def plain_runs(reports: Iterable[Path]) -> list[Run]:
    """One run for each folder that holds the reports of a `run_test.py`."""
    groups: dict[Path, list[Path]] = {}
    for report in dict.fromkeys(reports):
        groups.setdefault(_root_and_variant(report)[0], []).append(report)
    return [_plain_run(root, paths) for root, paths in groups.items()]


def _root_and_variant(report: Path) -> tuple[Path, str]:
    """PyTorch writes `ROOT/<python-pytest or a backend's tag>/<file>/<file>-<hex>.xml`."""
    for parent in report.parents[:2]:
        if _VARIANT_FOLDER.fullmatch(parent.name):
            return parent.parent, parent.name
        if parent.name == "python-pytest":
            return parent.parent, ""
    own_folder = report.name.startswith(f"{report.parent.name}-")
    return report.parent.parent if own_folder else report.parent, ""


def _plain_run(root: Path, paths: list[Path]) -> Run:
    """The reports of one `run_test.py`. A test that appears in several was attempted again."""
    problems: list[str] = []
    narrowed: list[str] = []
    digest = hashlib.sha256()
    attempts: dict[ResultKey, list[Attempt]] = {}
    for path, report in sorted(_read_each(paths, problems), key=_moment):
        digest.update(path.read_bytes())
        narrowed += report.narrowed
        variant = _root_and_variant(path)[1]
        is_retry = _can_be_a_retry(path, variant)
        for test_id, more in report.attempts.items():
            known = attempts.setdefault(ResultKey(test_id.without_addresses(), variant), [])
            if known and more and not is_retry:
                last = combined(known[-1], more[-1])
                known[:] = [*max(known, more, key=len)[:-1], last]
            else:
                known += more
    info = RunInfo(
        digest.hexdigest()[:16],
        RunKind.JUNIT,
        JUNIT_SUITE,
        Facts(),
        selection=Selection(stated=tuple(dict.fromkeys(narrowed))),
        problems=tuple(problems),
        notes=(
            "plain JUnit cannot show a test that crashed or never started; `torchgate run` can",
        ),
    )
    return Run(info, [Record(*key, tuple(tried)) for key, tried in attempts.items()], root)


def _can_be_a_retry(path: Path, variant: str) -> bool:
    """Whether a test that another report has too was run again, and not somewhere else.

    Only PyTorch's own names promise that, and under `--save-xml=DIR` all backends share a folder.
    """
    file = launched_file(path)
    return bool(file) and (bool(variant) or file not in RUN_PER_BACKEND)


def _read_each(paths: list[Path], problems: list[str]) -> Iterator[tuple[Path, JUnitReport]]:
    for path in paths:
        try:
            report = read_junit(path)
        except BrokenReport as error:
            problems.append(f"{shown(path)} cannot be judged: {error}; run those tests again")
            continue
        if report.flaw:
            problems.append(f"{shown(path)} {report.flaw}; run those tests again")
        yield path, report


def _moment(item: tuple[Path, JUnitReport]) -> tuple[str, int]:
    path, report = item
    return report.timestamp, path.stat().st_mtime_ns
