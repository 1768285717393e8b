"""Finding runs under the paths that a user names: run folders in any nesting, or plain JUnit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from runner.model.counts import highest
from runner.model.problems import Problem, ProblemKind
from runner.model.runs import Run, RunInfo, RunKind
from runner.store import folder
from runner.store.archives import holds_packed_results, is_xml
from runner.store.plain_junit import plain_runs, run_key
from runner.support.errors import UserError
from runner.support.files import shown, walk

_OWN_FILES = (folder.REPORT, folder.RESULTS, folder.JUNIT)
_CHECK = "check the path, and that the job uploaded its results"
_IS_PACKED = "is packed; unpack it, or move it away"


@dataclass
class _Contents:
    """What lies under one path."""

    folders: list[Path] = field(default_factory=list)
    merges: list[Path] = field(default_factory=list)
    reports: list[Path] = field(default_factory=list)
    """The JUnit files that belong to no run folder and no merged report."""
    packed: list[Path] = field(default_factory=list)
    probes: list[Path] = field(default_factory=list)

    def add_own(self, path: Path, header: folder.Header, *, is_named: bool) -> None:
        """Take in a folder of torchgate's. A probe or repro is a run only if the user names it."""
        kinds = set() if is_named else {info.kind for info in header.runs}
        if RunKind.PROBE in kinds:
            self.probes.append(path)
        elif RunKind.REPRO not in kinds:
            (self.merges if header.merged else self.folders).append(path)


@dataclass
class Discovery:
    runs: list[Run] = field(default_factory=list)
    unreadable: list[Problem] = field(default_factory=list)
    """One for each path that should hold results, and does not."""

    def complain(self, path: Path, why: str) -> None:
        what = f"{shown(path)} {why}"
        self.unreadable.append(Problem(ProblemKind.UNREADABLE, shown(path), what))

    def read(self, path: Path) -> list[Run]:
        """The runs in a folder of torchgate's. A merged report still lacks what it lacked."""
        runs, unreadable = folder.read_runs(path), folder.read_header(path).unreadable
        self.unreadable += unreadable
        if not (runs or unreadable):
            self.complain(path, f"holds no finished run; {_CHECK}")
        return runs


def find_runs(
    paths: Sequence[Path], replaced: Path | None = None, *, probes: bool = False
) -> Discovery:
    """Every run under `paths`.

    `replaced` is where a new merged report will go, so an old one there is no input. A probe counts
    only if it is named, or `probes` asks for them.
    """
    discovery = Discovery()
    runs: list[Run] = []
    merges: list[Path] = []
    reports: list[Path] = []
    for path in paths:
        contents = _merge_named_by(path, replaced) or _search(path)
        folders = contents.folders + contents.probes if probes else contents.folders
        current = [merge for merge in contents.merges if _is_current(merge, folders, replaced)]
        for run_folder in folders:
            runs += discovery.read(run_folder)
        for archive in contents.packed:
            discovery.complain(archive, _IS_PACKED)
        merges += current
        reports += contents.reports
        if not (folders or current or contents.reports or contents.packed):
            if contents.probes:
                raise UserError(f"{shown(path)} holds only probes, which are for `torchgate prune`")
            discovery.complain(path, f"holds no run folder and no JUnit file; {_CHECK}")
    merged = _only_in(merges, runs, discovery)
    discovery.runs = _without_replaced(runs + merged) + plain_runs(reports)
    return discovery


def find_results(paths: Sequence[Path], *, probes: bool = False) -> list[Run]:
    """Each run under `paths`, once, for a command that has no verdict.

    Such a command cannot be incomplete, so a path that holds no results is an error.
    """
    runs: list[Run] = []
    for path in paths:
        discovery = find_runs([path], probes=probes)
        if discovery.unreadable:
            raise UserError(str(discovery.unreadable[0]))
        runs += discovery.runs
    for run in runs:
        if not run.records and run.info.problems:
            raise UserError(str(run.info.problems[0]))
    return list({_identity(run): run for run in _without_replaced(runs)}.values())


def with_what_reports_knew(runs: Sequence[Run], paths: Sequence[Path]) -> list[Run]:
    """The runs, with what a merged report among `paths` learnt from its baseline or history."""
    merged: dict[str, Run] = {}
    for path in paths:
        merged |= {run.info.id: run for run in folder.merged_outlines(path)}

    def informed(run: Run, other: Run) -> Run:
        known = highest(run.info.known, other.info.known)
        info = replace(run.info, known=known, handed_on=other.info.handed_on or run.info.handed_on)
        earlier, vanished = other.earlier or run.earlier, other.vanished or run.vanished
        return replace(run, info=info, earlier=earlier, vanished=vanished)

    return [informed(run, merged[run.info.id]) if run.info.id in merged else run for run in runs]


def _without_replaced(runs: list[Run]) -> list[Run]:
    """A run to which `--rerun` has added takes the place of each earlier state of that run."""
    replaced = set()
    for run in runs:
        for number in range(len(run.info.reruns)):
            replaced.add((run_key(run.info), run.info.reruns[:number]))
    return [run for run in runs if _identity(run) not in replaced]


def _identity(run: Run) -> tuple[object, tuple[str, ...]]:
    return run_key(run.info), run.info.reruns


def _is_current(merge: Path, folders: Sequence[Path], replaced: Path | None) -> bool:
    """A merged report that stands above run folders is older than they are."""
    is_replaced = replaced is not None and merge.resolve() == replaced.resolve()
    return not is_replaced and not any(merge in run_folder.parents for run_folder in folders)


def _only_in(merges: Sequence[Path], runs: Sequence[Run], discovery: Discovery) -> list[Run]:
    """The runs of merged reports, unless a run folder has the same suite, family and shard."""

    def place(info: RunInfo) -> object:
        is_gate = info.kind is RunKind.GATE
        return (info.own_name, info.family, info.shard) if is_gate else run_key(info)

    taken = {place(run.info) for run in runs}
    merged: dict[object, Run] = {}
    for merge in merges:
        header = folder.read_header(merge)
        if header.runs and not header.unreadable and taken.issuperset(map(place, header.runs)):
            continue  # This spares reading its results.
        for run in discovery.read(merge):
            if place(run.info) not in taken:
                merged[_identity(run)] = run
    return list(merged.values())


def _merge_named_by(path: Path, replaced: Path | None) -> _Contents | None:
    """A merge's own `report.json` stands for the merged runs, and for no folder beside it."""
    is_replaced = replaced and path.parent.resolve() == replaced.resolve()
    if path.name == folder.REPORT and not is_replaced and folder.merged_outlines(path.parent):
        return _Contents(merges=[path.parent])
    return None


def _search(path: Path) -> _Contents:
    if not path.exists():
        raise UserError(f"{path} does not exist; give a run folder, or JUnit files")
    if path.name in _OWN_FILES and folder.is_ours(path.parent):
        path = path.parent
    if path.is_file():
        is_packed = holds_packed_results(path)
        return _Contents(packed=[path]) if is_packed else _Contents(reports=[path])
    contents = _Contents()
    for here, subfolders, names in walk(path):
        subfolders[:] = [name for name in subfolders if name != "__MACOSX"]
        xml = [name for name in names if is_xml(name)]
        if folder.is_ours(here):
            header = folder.read_header(here)
            contents.add_own(here, header, is_named=here == path)
            subfolders[:] = [name for name in subfolders if name != folder.LOGS]
            xml = [name for name in xml if header.merged and name != folder.JUNIT]
        elif _was_a_run(here, names):
            raise UserError(f"{shown(here)} has lost its {folder.REPORT}; fetch or run it again")
        contents.reports += [here / name for name in xml]
        contents.packed += filter(holds_packed_results, (here / name for name in names))
    return contents


def _was_a_run(here: Path, names: list[str]) -> bool:
    logs = here / folder.LOGS
    if folder.RESULTS in names or (logs / "001").is_dir() or (here / folder.SOURCES).exists():
        return True
    # A report.json that was cut short is empty, or starts as torchgate's do.
    start = (here / folder.REPORT).read_bytes()[:12] if folder.REPORT in names else b"other"
    return b'{\n "verdict"'.startswith(start)
