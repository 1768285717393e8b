"""The page in a report's folder. It never outlives the verdict that it shows."""

from pathlib import Path

from runner.support.files import write_atomically

PAGE = "report.html"

_MARK_OF_A_REPORT = b'<script id="packed"'
_VOID = b"<!doctype html><title>INCOMPLETE</title>"


def is_our_page(path: Path) -> bool:
    """Whether torchgate wrote this file. Other tools like the name `report.html` too."""
    content = path.read_bytes() if path.is_file() else b""
    return content.startswith(_VOID) or _MARK_OF_A_REPORT in content


def void_page(path: Path) -> None:
    if not is_our_page(path):
        return
    why = b"INCOMPLETE: a later command is to replace this report, and has not finished.\n"
    try:
        write_atomically(path, _VOID + why)
    except OSError:  # On a full disk, the old verdict must still go.
        path.unlink()
