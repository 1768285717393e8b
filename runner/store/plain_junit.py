"""Runs made of JUnit files that anyone's `run_test.py` or pytest has written."""

import datetime
import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from runner.model.coverage import Coverage
from runner.model.facts import Facts
from runner.model.ids import RUN_PER_BACKEND, ResultKey, TestId, file_name
from runner.model.plan import digest
from runner.model.problems import Problem, ProblemKind
from runner.model.records import Attempt, Record, combined, that_ran
from runner.model.runs import Run, RunInfo, RunKind, Selection
from runner.pytorch.roots import under_root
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


def run_key(info: RunInfo) -> tuple[str, ...]:
    """What tells two runs apart. The id of plain JUnit is a digest of its bytes, and machines of
    two families, or two suites, can write the same bytes."""
    if info.kind is RunKind.JUNIT:
        return info.id, info.facts.suite or "", *info.family
    return (info.id,)


def records_of_all_jobs(runs: Sequence[Run]) -> list[Record]:
    """One record for each test. A test that two jobs have was not retried."""
    records: dict[ResultKey, Record] = {}
    for record in (record for run in runs for record in run.records):
        other = records.get(record.key)
        if other and other.attempts:
            both = _side_by_side(*other.attempts, *record.attempts)
            record = replace(record, attempts=(both,))
        records[record.key] = record
    return list(records.values())


def as_one_run(runs: Sequence[Run]) -> Run:
    """The reports of several jobs, as the history stores them."""
    info = replace(
        runs[0].info,
        id=digest(sorted(run.info.id for run in runs)),
        started=min(filter(None, (run.info.started for run in runs)), default=0),
        selection=Selection(stated=tuple(Coverage.of(runs).narrowed_by)),
        problems=tuple(problem for run in runs for problem in run.info.problems),
    )
    vanished = [test for run in runs for test in run.vanished]
    return Run(info, records_of_all_jobs(runs), runs[0].folder, vanished)


def _side_by_side(*attempts: Attempt) -> Attempt:
    """One test in several jobs, as one attempt. One job's skip does not hide another's pass."""
    return combined(*(that_ran(attempts) or attempts))


def _root_and_variant(report: Path) -> tuple[Path, str]:
    """PyTorch writes `ROOT/<python-pytest or a backend's tag>/<file>/<file>-<hex>.xml`."""
    for parent in report.parents[:2]:
        if _VARIANT_FOLDER.fullmatch(parent.name):
            return parent.parent, parent.name
        if parent.name == "python-pytest":
            return parent.parent, ""
    folder = report.parent.name
    own_folder = report.name.startswith(f"{folder}-") or any(report.parent.glob(f"{folder}-*.xml"))
    return report.parent.parent if own_folder else report.parent, ""


def _plain_run(root: Path, paths: list[Path]) -> Run:
    """The reports of one `run_test.py`. A test that appears in several was attempted again."""
    problems: list[Problem] = []
    narrowed: list[str] = []
    times: list[float] = []
    contents = hashlib.sha256()
    attempts: dict[ResultKey, list[Attempt]] = {}
    for path, report in sorted(_read_each(paths, problems), key=_moment):
        contents.update(path.read_bytes())
        narrowed += report.narrowed
        variant = _root_and_variant(path)[1]
        times += filter(None, [_seconds(report.timestamp)])
        for test_id, more in report.attempts.items():
            known = attempts.setdefault(ResultKey(test_id.without_addresses(), variant), [])
            if known and more and not _can_be_a_retry(path, test_id.file, variant):
                last = _side_by_side(known[-1], more[-1])
                known[:] = [*max(known, more, key=len)[:-1], last]
            else:
                known += more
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


def _can_be_a_retry(path: Path, file: str, variant: str) -> bool:
    """Whether a test that an earlier report has too was retried, and not run on another machine.

    Only the report's name can tell: `gfx90a.xml` beside `gfx942.xml` is no retry. And under
    `--save-xml=DIR` all backends share a folder.
    """
    dotted = file.removesuffix(".py").replace("/", ".")
    is_named_so = dotted in (path.parent.name, re.sub(r"[-_][0-9a-f]+$", "", path.stem), path.stem)
    is_named_so |= bool(launched_file(path) or re.search("retry|rerun|attempt", path.stem.lower()))
    return is_named_so and (bool(variant) or file not in RUN_PER_BACKEND)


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
            problems.append(_unreadable(path, f"cannot be judged: {error}"))
            continue
        if report.flaw:
            problems.append(_unreadable(path, report.flaw))
        yield path, report


def _unreadable(path: Path, why: str) -> Problem:
    what = f"{shown(path)} {why}"
    return Problem(ProblemKind.UNREADABLE, shown(path), what, "run those tests again")


def _moment(item: tuple[Path, JUnitReport]) -> tuple[float, str, int]:
    path, report = item
    return _seconds(report.timestamp), report.timestamp, path.stat().st_mtime_ns


def under_roots(run: Run, roots: Sequence[Path]) -> Run:
    """Plain JUnit names a file from wherever pytest ran. The table names it from a suite's root."""
    if run.info.kind is not RunKind.JUNIT or not roots:
        return run
    names = {file: under_root(file, roots) for file in {record.id.file for record in run.records}}
    records = [
        replace(record, id=TestId(file_name(name) + record.id.removeprefix(record.id.file)))
        if (name := names[record.id.file])
        else record
        for record in run.records
    ]
    return replace(run, records=records)
