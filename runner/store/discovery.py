"""Finding runs under the paths that a user names: run folders in any nesting, or plain JUnit."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from runner.model.facts import Facts
from runner.model.ids import RUN_PER_BACKEND, ResultKey
from runner.model.records import Attempt, Record, Run, RunInfo, RunKind, worst
from runner.store import folder
from runner.store.junit import BrokenReport, JUnitReport, launched_file, read_junit
from runner.support.errors import UserError
from runner.support.files import shown

JUNIT_SUITE = "junit"
_OWN_FILES = (folder.REPORT, folder.RESULTS, folder.JUNIT)
_VARIANT_FOLDER = re.compile(r"dist-\w+(-init-\w+)?|-init-\w+")


def find_runs(paths: Sequence[Path], replaced: Path | None = None) -> list[Run]:
    """Every run under `paths`. A path with none gives an empty run that says so.

    `replaced` is where a new merged report will go. An old one there is no input.
    """
    runs: list[Run] = []
    loose: list[Path] = []
    for path in paths:
        if not path.exists():
            raise UserError(f"{path} does not exist; give a run folder, or JUnit files")
        if path.name in _OWN_FILES and folder.is_ours(path.parent):
            path = path.parent
        folders, merges, reports = _search(path)
        merges = [merge for merge in merges if not replaced or not merge.samefile(replaced)]
        found = [run for name in folders for run in _runs_in(name)]
        for merge in merges:  # it repeats runs, and counts only for those that are not here
            ids = {run.info.id for run in found}
            if any(info.id not in ids for info in folder.read_header(merge).runs) or not found:
                found += [run for run in _runs_in(merge) if run.info.id not in ids]
        runs += found
        loose += reports
        if not (found or reports):
            runs.append(_nothing(path, "holds no run folder and no JUnit file"))
    groups: dict[Path, list[Path]] = {}
    for report in dict.fromkeys(loose):
        groups.setdefault(_root_and_variant(report)[0], []).append(report)
    return runs + [_plain_run(root, reports) for root, reports in groups.items()]


def _runs_in(path: Path) -> list[Run]:
    return folder.read_runs(path) or [_nothing(path, "holds no finished run")]


def find_results(paths: Sequence[Path]) -> list[Run]:
    """As `find_runs`, for a command that has no verdict: each run once, and none is an error."""
    # The default --out holds both the runs and their last merge, which may be of older ones.
    runs = [run for path in paths for run in find_runs([path], _merge_over_runs(path))]
    for run in runs:
        if not run.records and run.info.problems:
            raise UserError(run.info.problems[0])
    return list({run.info.id: run for run in runs}.values())


def _merge_over_runs(path: Path) -> Path | None:
    is_merge = folder.is_ours(path) and folder.read_header(path).merged
    return path if is_merge and _search(path)[0] else None


def _search(path: Path) -> tuple[list[Path], list[Path], list[Path]]:
    """The run folders, the merged reports and the JUnit files outside both."""
    folders: list[Path] = []
    merges: list[Path] = []
    reports = [path] if path.is_file() else []
    for directory, subfolders, names in os.walk(path, onerror=None if reports else _refuse):
        here = Path(directory)
        subfolders[:] = sorted(name for name in subfolders if name != "__MACOSX")
        xml = [name for name in sorted(names) if _is_xml(name)]
        if folder.is_ours(here):
            header = folder.read_header(here)
            # `repro` leaves its logs beside the runs, and is no part of them unless it is named.
            if here == path or all(info.kind is not RunKind.REPRO for info in header.runs):
                (merges if header.merged else folders).append(here)
            subfolders[:] = [name for name in subfolders if name != folder.LOGS]
            xml = [name for name in xml if header.merged and name != folder.JUNIT]
        elif folder.RESULTS in names or (here / folder.LOGS / "001").is_dir():
            raise UserError(f"{shown(here)} has lost its {folder.REPORT}; fetch or run it again")
        reports += [here / name for name in xml]
    return folders, merges, reports


def _refuse(error: OSError) -> None:
    raise UserError(f"cannot read {error.filename}: {error.strerror}; check its permissions")


def _is_xml(name: str) -> bool:
    return name.lower().endswith(".xml") and not name.startswith("._")


def _nothing(path: Path, why: str) -> Run:
    problem = f"{shown(path)} {why}; check the path, and that the job uploaded its results"
    return Run(
        RunInfo(str(path), RunKind.JUNIT, JUNIT_SUITE, Facts(), problems=(problem,)), [], path
    )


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
    digest = hashlib.sha256()
    attempts: dict[ResultKey, list[Attempt]] = {}
    for path, report in sorted(_read_each(paths, problems), key=_moment):
        digest.update(path.read_bytes())
        variant = _root_and_variant(path)[1]
        is_retry = _can_be_a_retry(path, variant)
        for test_id, more in report.attempts.items():
            known = attempts.setdefault(ResultKey(test_id.without_addresses(), variant), [])
            if known and more and not is_retry:
                known[:] = known if worst(known[-1], more[-1]) is known[-1] else more
            else:
                known += more
    info = RunInfo(
        digest.hexdigest()[:16],
        RunKind.JUNIT,
        JUNIT_SUITE,
        Facts(),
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
