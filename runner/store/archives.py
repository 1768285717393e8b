"""Archives that hold results. They are never read, so an artifact left packed must be noticed."""

import tarfile
import zipfile
import zlib
from pathlib import Path

from runner.store.folder import JUNIT, REPORT, RESULTS

_ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
_COMPRESSED = (".gz", ".xz", ".zst", ".bz2")


def holds_packed_results(path: Path) -> bool:
    """Whether a file is an archive with a run or JUnit in it that is not unpacked beside it."""
    try:
        members = _members(path)
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, tarfile.TarError):
        return True  # A damaged archive may have held results.
    results = [name for name in members if is_xml(name) or name.endswith((REPORT, RESULTS, JUNIT))]
    own_folder = path.parent / path.name.partition(".")[0]
    for folder in (path.parent, own_folder):
        if all((folder / name).exists() for name in results):
            return False
    return True


def is_xml(name: str) -> bool:
    """macOS packs a file of its own, `._NAME`, beside each file."""
    return name.lower().endswith(".xml") and not name.startswith("._")


def _members(path: Path) -> list[str]:
    """The names of the files that a file unpacks to. Empty if it is no archive."""
    if not path.name.endswith(_ARCHIVES):
        return [path.stem] if path.suffix in _COMPRESSED else []
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()
    with tarfile.open(path) as tar:
        return tar.getnames()
