"""Runs made of JUnit files that anyone's `run_test.py` or pytest has written.

Such files cannot show a crash, a test that never started, or that the run was narrowed. Under
pytest-subtests 0.13, which upstream pins, they also lack a failure that follows a skipped subtest.
"""

import datetime
import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from runner.model.coverage import Coverage
from runner.model.facts import Facts
from runner.model.ids import RUN_PER_BACKEND, ResultKey, TestId, file_name
from runner.model.plan import digest
from runner.model.problems import Problem, ProblemKind
from runner.model.records import Attempt, Record, combined, that_ran
from runner.model.runs import Run, RunInfo, RunKind, Selection, Vanished, records_of
from runner.pytorch.roots import under_root
from runner.store.junit import BrokenReport, JUnitReport, OtherXml, read_junit
from runner.store.junit_ids import launched_file
from runner.support.files import shown

_RUN_AGAIN = "run those tests again"
_MOVE_IT = "move it away, or name only the JUnit files"
JUNIT_SUITE = "junit"
_VARIANT_FOLDER = re.compile(r"dist-\w+(-init-\w+)?|-init-\w+")


class _Origin(NamedTuple):
    """What a report's path says of where it comes from."""

    root: Path
    """The folder that holds all reports of its `run_test.py`."""
    variant: str = ""


def plain_runs(reports: Iterable[Path]) -> list[Run]:
    """One run for each folder that holds the reports of a `run_test.py`."""
    groups: dict[Path, list[Path]] = {}
    for report in dict.fromkeys(reports):
        groups.setdefault(_origin_of(report).root, []).append(report)
    return [_plain_run(root, paths) for root, paths in groups.items()]


def run_key(info: RunInfo) -> tuple[str, ...]:
    """What tells two runs apart. The id of plain JUnit is a digest of its bytes, and machines of
    two families, or two suites, can write the same bytes."""
    if info.kind is RunKind.JUNIT:
        return info.id, info.facts.suite or "", *info.family
    return (info.id,)


def records_of_all_jobs(runs: Sequence[Run]) -> list[Record]:
    """One record for each test. A test that two jobs have was not retried."""
    records: dict[ResultKey, Record] = {}
    for record in records_of(runs):
        other = records.get(record.key)
        if other and other.attempts:
            both = _side_by_side(*other.attempts, *record.attempts)
            record = replace(record, attempts=(both,))
        records[record.key] = record
    return list(records.values())


def as_one_run(runs: Sequence[Run]) -> Run:
    """The reports of several jobs, as the history stores them."""
    problems: list[Problem] = []
    vanished: list[Vanished] = []
    for run in runs:
        problems += run.info.problems
        vanished += run.vanished
    info = replace(
        runs[0].info,
        id=digest(sorted(run.info.id for run in runs)),
        started=min((run.info.started for run in runs if run.info.started), default=0),
        selection=Selection(stated=tuple(Coverage.of(runs).narrowed_by)),
        problems=tuple(problems),
    )
    return Run(info, records_of_all_jobs(runs), runs[0].folder, vanished)


def _side_by_side(*attempts: Attempt) -> Attempt:
    """One test in several jobs, as one attempt. One job's skip does not hide another's pass."""
    return combined(*(that_ran(attempts) or attempts))


def _origin_of(report: Path) -> _Origin:
    """PyTorch writes `ROOT/<python-pytest or a backend's tag>/<file>/<file>-<hex>.xml`."""
    for parent in report.parents[:2]:
        if _VARIANT_FOLDER.fullmatch(parent.name):
            return _Origin(parent.parent, variant=parent.name)
        if parent.name == "python-pytest":
            return _Origin(parent.parent)
    folder = report.parent
    prefix = f"{folder.name}-"
    is_folder_of_one_file = report.name.startswith(prefix) or any(folder.glob(f"{prefix}*.xml"))
    return _Origin(folder.parent if is_folder_of_one_file else folder)


def _plain_run(root: Path, paths: list[Path]) -> Run:
    """The reports of one `run_test.py`. A test that appears in several was attempted again."""
    problems: list[Problem] = []
    narrowed: list[str] = []
    times: list[float] = []
    contents = hashlib.sha256()
    attempts: dict[ResultKey, list[Attempt]] = {}
    for path, report in sorted(_read_each(paths, problems), key=_when_written):
        contents.update(path.read_bytes())
        narrowed += report.narrowed
        if time := _seconds(report.timestamp):
            times.append(time)
        _add_attempts(attempts, report, path)
    info = RunInfo(
        contents.hexdigest()[:16],
        RunKind.JUNIT,
        JUNIT_SUITE,
        Facts(),
        selection=Selection(stated=tuple(dict.fromkeys(narrowed))),
        started=min(times, default=0),
        problems=tuple(problems),
        notes=(
            "plain JUnit cannot show a test that crashed or never started; `torchgate run` can",
        ),
    )
    return Run(info, [Record(*key, tuple(tried)) for key, tried in attempts.items()], root)


def _add_attempts(
    attempts: dict[ResultKey, list[Attempt]], report: JUnitReport, path: Path
) -> None:
    """Put a report's attempts after those of the earlier reports, or else beside them."""
    variant = _origin_of(path).variant
    for test, later in report.attempts.items():
        key = ResultKey(test.without_addresses(), variant)
        earlier = attempts.setdefault(key, [])
        if earlier and later and not _can_be_a_retry(path, test.file, variant):
            *reruns, _ = max(earlier, later, key=len)
            attempts[key] = [*reruns, _side_by_side(earlier[-1], later[-1])]
        else:
            earlier += later


def _can_be_a_retry(path: Path, file: str, variant: str) -> bool:
    """Whether a test that an earlier report has too was retried, and not run on another machine.

    Only the report's name can tell: `gfx90a.xml` beside `gfx942.xml` is no retry. And under
    `--save-xml=DIR` all backends share a folder.
    """
    if file in RUN_PER_BACKEND and not variant:
        return False
    module = file.removesuffix(".py").replace("/", ".")
    without_number = re.sub(r"[-_][0-9a-f]+$", "", path.stem)
    if module in (path.parent.name, path.stem, without_number):
        return True
    return bool(launched_file(path) or re.search("retry|rerun|attempt", path.stem.lower()))


def _seconds(timestamp: str) -> float:
    """Seconds since the epoch, or 0. A time with no zone is taken as UTC, wherever it is read."""
    try:
        time = datetime.datetime.fromisoformat(timestamp.replace("Z", "+00:00"))
    except ValueError:
        return 0
    return time.replace(tzinfo=time.tzinfo or datetime.timezone.utc).timestamp()


def _read_each(paths: list[Path], problems: list[Problem]) -> Iterator[tuple[Path, JUnitReport]]:
    for path in paths:
        try:
            report = read_junit(path)
        except BrokenReport as error:
            remedy = _MOVE_IT if isinstance(error, OtherXml) else _RUN_AGAIN
            problems.append(_unreadable(path, f"cannot be judged: {error}", remedy))
            continue
        if report.flaw:
            problems.append(_unreadable(path, report.flaw, _RUN_AGAIN))
        yield path, report


def _unreadable(path: Path, why: str, remedy: str) -> Problem:
    return Problem(ProblemKind.UNREADABLE, shown(path), f"{shown(path)} {why}", remedy)


def _when_written(item: tuple[Path, JUnitReport]) -> tuple[float, str, int]:
    path, report = item
    return _seconds(report.timestamp), report.timestamp, path.stat().st_mtime_ns


def under_roots(run: Run, roots: Sequence[Path]) -> Run:
    """Plain JUnit names a file from wherever pytest ran. The table names it from a suite's root."""
    if run.info.kind is not RunKind.JUNIT or not roots:
        return run
    files = {record.id.file for record in run.records}
    new_names = {file: under_root(file, roots) for file in files}
    records = []
    for record in run.records:
        if new_name := new_names[record.id.file]:
            rest = record.id.removeprefix(record.id.file)
            record = replace(record, id=TestId(file_name(new_name) + rest))
        records.append(record)
    return replace(run, records=records)
