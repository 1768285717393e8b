"""The run folder: its format, and the rule that only torchgate's own files are ever deleted."""

import contextlib
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import filelock
import msgspec
from msgspec.structs import replace

from runner.model.changes import Earlier
from runner.model.codec import ENCODER, decoder
from runner.model.ids import TestId
from runner.model.problems import Problem
from runner.model.records import Attempt, Outcome, Record
from runner.model.runs import RUN_VERSION, Run, RunInfo, Shard, Vanished
from runner.store.kernel_records import KERNELS, read_kernel_records, record_name
from runner.store.page import PAGE, is_our_page
from runner.store.results_file import MESSAGE, read_records
from runner.store.upgrades.runs import upgrade_header, upgrade_records
from runner.support.errors import UserError
from runner.support.files import shown, write_atomically

REPORT, RESULTS, JUNIT, SUMMARY = "report.json", "results.jsonl", "junit.xml", "summary.md"
LOGS = "logs"
RERUN_SUFFIX = "-rerun"
SOURCES = f"{LOGS}/sources.json"

_LOCK = ".lock"
_OWN_FILE = re.compile(
    rf"""
    \.[\w.]+\.\d+\.tmp                          # the draft of a file whose writing was cut short
    |{SOURCES}
    |{MESSAGE.pattern}
    |logs/\d{{3,}}\.log                         # the rest are a launch's: see `drivers.launch`
    |logs/\d{{3,}}/(orders\.json|watch\.json|shortcuts\.txt|result\.msgpack|\d+-\d+\.jsonl)
    |logs/\d{{3,}}/xml/[^/]+/[^/]+-[0-9a-f]{{16}}\.xml
    """,
    re.VERBOSE,
)
"""The files that `clear` deletes, by their path in the run folder."""


class Header(msgspec.Struct, frozen=True):
    """The keys of `report.json` that are read back. The rest is judged anew each time."""

    tool: str = "torchgate"
    version: int = RUN_VERSION
    merged: bool = False
    runs: Sequence[RunInfo] = ()
    results: int | None = None
    """The lines in `results.jsonl`; None until a run has written it."""
    vanished: Sequence[Vanished] = ()
    earlier: Sequence[Earlier] = ()
    unreadable: Sequence[Problem] = ()
    """In a merged report: one for each path that it was given, and that held no results."""
    void: bool = False
    """Whether a later command has taken the verdict away."""
    with_operators: Sequence[int] = ()
    """The numbers of the runs in which a result with no `op` or `dtype` is known to have none."""


class _Stamp(msgspec.Struct):
    """The key of `report.json` that says how to read the others."""

    version: int = 0


def name_for(suite: str, shard: Shard | None) -> str:
    return f"{suite}-{shard.index}of{shard.count}" if shard else suite


def header_fields(header: Header) -> dict[str, object]:
    """The header as `report.json` has it, with the suite, shard and facts of a lone run on top."""
    only = header.runs[0] if len(header.runs) == 1 else None
    return {
        "suite": only and only.suite,
        "shard": only and only.shard and str(only.shard),
        "facts": only and only.facts.as_dict(),
        "sample": any(info.sample for info in header.runs),
        **msgspec.structs.asdict(header),
    }


def write_json(path: Path, value: object) -> None:
    write_atomically(path, msgspec.json.format(ENCODER.encode(value), indent=1) + b"\n")


def is_ours(folder: Path) -> bool:
    """Whether torchgate wrote the `report.json` here, be it whole or not."""
    try:
        with (folder / REPORT).open("rb") as stream:
            return re.search(rb'"tool": ?"torchgate"', stream.read()) is not None
    except OSError:
        return False


def read_header(folder: Path) -> Header:
    path = folder / REPORT
    try:
        data = path.read_bytes()
        version = msgspec.json.decode(data, type=_Stamp).version
        if version == 1:
            data = msgspec.json.encode(upgrade_header(msgspec.json.decode(data)))
        elif version != RUN_VERSION:
            raise UserError(f"{shown(path)} has format version {version}; upgrade torchgate")
        return decoder(Header).decode(data)
    except (OSError, KeyError, TypeError, ValueError, msgspec.DecodeError) as error:
        raise UserError(f"{shown(path)} is damaged ({error}); fetch or run it again") from None


def read_outlines(folder: Path) -> list[Run]:
    """A folder's runs without their records, if it has any."""
    with contextlib.suppress(UserError):
        return [Run(info, [], folder) for info in read_header(folder).runs]
    return []


def merged_outlines(folder: Path) -> list[Run]:
    """The runs of the merged report in a folder, without their records, if it has one."""
    header = read_header(folder) if is_ours(folder) else Header()
    return _outlines_in(header, folder) if header.merged else []


def read_runs(folder: Path) -> list[Run]:
    """The run in a folder, or the runs of a merged report, with their messages uncut."""
    header = read_header(folder)
    records: list[Record] = []
    damage: list[Problem] = []
    if header.results is not None:
        with_operators = set(header.with_operators)
        records, damage = read_records(
            folder / RESULTS, header.results, len(header.runs), with_operators
        )
    kernel_records = read_kernel_records(folder)
    runs = []
    for number, outline in enumerate(_outlines_in(header, folder)):
        info = replace(outline.info, problems=(*outline.info.problems, *damage))
        own = records
        if len(header.runs) > 1:
            own = [record for record in records if record.run == number]
        run = replace(
            outline,
            info=info,
            records=upgrade_records(own, info) + passing_files(info, own),
            is_void=header.void,
            is_damaged=bool(damage),
            kernels=kernel_records.get(record_name(info), outline.kernels),
        )
        runs.append(run)
    return runs


def _outlines_in(header: Header, folder: Path) -> list[Run]:
    """The runs without their records, each with what the header keeps of its past."""
    runs = []
    for number, info in enumerate(header.runs):
        vanished = [test for test in header.vanished if test.run == number]
        earlier = [replace(night, run=0) for night in header.earlier if night.run == number]
        runs.append(Run(info, [], folder, vanished=vanished, earlier=earlier))
    return runs


def passing_files(info: RunInfo, records: list[Record]) -> list[Record]:
    """The results of files that simply worked. They are stored as a count, and rarely shown."""
    stored = {record.id for record in records if record.id.is_file}
    return [
        Record(TestId(name), "", (Attempt(Outcome.PASSED),) * file.passes, was_finding=False)
        for name, file in info.files.items()
        if file.passes and name not in stored
    ]


@contextlib.contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Hold a folder for writing, unless another run or somebody else's files are in the way."""
    if not is_ours(folder):
        for name in (REPORT, RESULTS, JUNIT, SUMMARY, KERNELS, f"{LOGS}/001.log"):
            if (folder / name).exists():
                raise UserError(
                    f"{shown(folder / name)} was not written by torchgate, which would replace "
                    "it; move it, or choose another --out"
                )
    lock = filelock.FileLock(folder / _LOCK, timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        message = f"another run is writing to {shown(folder)}; choose another --out"
        raise UserError(message) from None
    except OSError as error:
        message = f"cannot write to {shown(folder)}: {error.strerror}; choose another --out"
        raise UserError(message) from None
    try:
        yield
    finally:
        lock.release()


def claim_for_merge(folder: Path) -> contextlib.AbstractContextManager[None]:
    if is_ours(folder) and not read_header(folder).merged:
        raise UserError(
            f"--out {folder} is a run's own folder; choose another for the merged report"
        )
    return claim(folder)


def rerun_folder(folder: Path, number: int) -> Path:
    """Where the launches of a run's `number`th rerun are."""
    return folder / LOGS / f"rerun-{number}"


def separate_rerun(folder: Path) -> Path:
    """Where a rerun goes that cannot be joined to the run in `folder`."""
    return folder.with_name(folder.name + RERUN_SUFFIX)


def remove(folder: Path) -> None:
    """Delete all of torchgate's files in a run folder, and the folder if that leaves it empty."""
    with claim(folder):
        clear(folder)
        if is_our_page(folder / PAGE):
            (folder / PAGE).unlink()
        for name in (JUNIT, SUMMARY, KERNELS, REPORT):
            (folder / name).unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        (folder / _LOCK).unlink(missing_ok=True)
        if (folder / LOGS).is_dir():
            (folder / LOGS).rmdir()
        folder.rmdir()


def clear(folder: Path) -> None:
    """Delete the results and logs of an earlier run, and nothing else."""
    for rerun in filter(is_ours, (folder / LOGS).glob("rerun-*")):
        shutil.rmtree(rerun)
    (folder / RESULTS).unlink(missing_ok=True)
    for path in sorted([*folder.glob(".*.tmp"), *(folder / LOGS).rglob("*")], reverse=True):
        name = path.relative_to(folder).as_posix()
        if _OWN_FILE.fullmatch(name):
            path.unlink()
        elif re.match(r"logs/(\d{3,}|messages)(/|$)", name):
            with contextlib.suppress(OSError):
                path.rmdir()
