"""Keeping a file that an option names for output from replacing a table or a run's own file."""

from pathlib import Path

from runner.store import folder as run_folder
from runner.support.errors import UserError
from runner.support.files import shown

_INPUTS = (".yaml", ".yml", ".json", ".jsonl", ".xml", ".log", ".db", ".py")


def require_replaceable(option: str, path: Path, marker: bytes, out: Path | None = None) -> None:
    """Refuse to overwrite a table, a run's own file, or a data file that lacks `marker`.

    `out` is a folder that is about to hold a report.
    """
    path = path.resolve()
    own = (
        run_folder.REPORT,
        run_folder.RESULTS,
        run_folder.JUNIT,
        run_folder.SUMMARY,
        run_folder.LOGS,
        ".lock",
    )
    runs = [p for p in path.parents if run_folder.is_ours(p) or (out and p == out.resolve())]
    if any(path.relative_to(run).parts[0] in own for run in runs):
        what = "belongs to a run folder"
    elif path.suffix.lower() in (".yaml", ".yml"):
        what = "is named like a table"
    elif path.is_dir():
        what = "is a folder"
    elif (
        path.suffix.lower() in _INPUTS
        and path.exists()
        and path.stat().st_size
        and marker not in path.read_bytes()
    ):
        what = "holds something else"
    else:
        return
    raise UserError(f"{option} {shown(path)} {what}, so it is not written; choose another name")
