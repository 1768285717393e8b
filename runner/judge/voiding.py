"""Voiding a stored verdict, so that an old pass is never taken for that of a later command."""

import contextlib
import re
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from runner.judge.verdict import Status, Verdict
from runner.model.problems import Problem, ProblemKind
from runner.store import folder as run_folder
from runner.store.folder import JUNIT, REPORT, SUMMARY, Header
from runner.store.page import PAGE, void_page
from runner.support.errors import UserError
from runner.support.files import replacing, write_atomically

_VOID_CASE = (
    b'<testcase classname="torchgate" name="void"><error type="incomplete" message="%s"/>'
    b"</testcase>\n"
)
_WHY_VOID = "this verdict is void: a later command was to replace it, but did not finish"


def mark_unfinished(folder: Path, header: Header, why: str) -> None:
    """For a folder that is about to be written: nothing in it passes until that is done."""
    _delete_reports(folder)
    void_page(folder / PAGE)
    problem = Problem(ProblemKind.UNFINISHED, "", why)
    runs = [replace(info, problems=(problem,)) for info in header.runs]
    _write_incomplete(folder, replace(header, runs=runs), str(problem) if runs else why)


def void_verdict(folder: Path) -> None:
    """Make each report in a folder say `incomplete`. Its results stay, to be judged again."""
    if not run_folder.is_ours(folder):
        return
    void_page(folder / PAGE)
    try:
        header = run_folder.read_header(folder)
    except UserError:
        mark_unfinished(folder, Header(), _WHY_VOID)
        return
    if header.results is not None and not header.void:
        try:
            _write_incomplete(folder, replace(header, void=True), _WHY_VOID)
            _void_summary(folder / SUMMARY)
            _void_junit(folder / JUNIT)
        except OSError:
            _delete_reports(folder)
            raise


def void_runs(out: Path, folders: Iterable[Path]) -> None:
    """Void these runs, and any merged report above them. A run that is under way is left alone."""
    for folder in filter(run_folder.is_ours, folders):
        with contextlib.suppress(UserError), run_folder.claim(folder):
            void_verdict(folder)
    for folder in filter(run_folder.is_ours, (out, *out.absolute().parents)):
        with contextlib.suppress(UserError):
            if run_folder.read_header(folder).merged:
                void_verdict(folder)


def _write_incomplete(folder: Path, header: Header, why: str) -> None:
    document = {
        "verdict": Verdict.INCOMPLETE,
        "counts": {status.value: 0 for status in Status},
        "problems": [why],
        "notes": [],
        "findings": [],
        "narrowed": [],
        **run_folder.header_fields(header),
    }
    try:
        run_folder.write_json(folder / REPORT, document)
    except OSError:
        _erase_pass(folder / REPORT)
        raise


def _erase_pass(report: Path) -> None:
    """Overwrite an old `"pass"` in place, which works even on a full disk."""
    with contextlib.suppress(OSError), report.open("r+b") as stream:
        if (position := stream.read(100).find(b'"pass"')) >= 0:
            stream.seek(position)
            stream.write(b"null  ")


def _delete_reports(folder: Path) -> None:
    for name in (JUNIT, SUMMARY):
        (folder / name).unlink(missing_ok=True)


def _void_summary(path: Path) -> None:
    """Replace the first line, which has the verdict."""
    if path.exists():
        _, _, rest = path.read_bytes().partition(b"\n")
        write_atomically(path, f"## INCOMPLETE: {_WHY_VOID}\n".encode() + rest)


def _void_junit(path: Path) -> None:
    """Add a test case with an error, so that no reader of JUnit sees a pass."""
    if not path.exists():
        return
    # The old file is closed first, since Windows cannot replace one that is open.
    with replacing(path) as new, path.open("rb") as old:
        for line in old:
            if line.startswith(b"<testsuite"):  # Count the case that is added.
                line = re.sub(rb'( tests| errors)="(\d+)', _plus_one, line)
            elif line == b"</testsuite>\n":
                new.write(_VOID_CASE % _WHY_VOID.encode())
            new.write(line)


def _plus_one(match: re.Match[bytes]) -> bytes:
    return b'%s="%d' % (match[1], int(match[2]) + 1)
