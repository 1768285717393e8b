"""Reading text as people save it, and writing files so that none is ever half there."""

import contextlib
import gzip
import json
import os
import shutil
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from runner.support import system
from runner.support.errors import UserError

MAX_TEXT_BYTES = 128 * 2**20
_CHUNK = 2**16


@dataclass(frozen=True)
class TextFile:
    """A file's text, with what it takes to save it again in the same encoding."""

    text: str
    encoding: str = "utf-8"


def read_text(path: Path) -> TextFile:
    """Read UTF-8, UTF-16 or UTF-32, also when gzipped. `-` is standard input."""
    try:
        data = _read_bytes(path)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise UserError(f"cannot read {path}: {reason}; check the path and the file") from None
    if len(data) > MAX_TEXT_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_TEXT_BYTES >> 20} MiB; split it")
    encoding = json.detect_encoding(data)
    try:
        return TextFile(data.decode(encoding), encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}:{line}: not valid {encoding}; save the file as UTF-8") from None


def _read_bytes(path: Path) -> bytes:
    if str(path) == "-":
        return read_at_most(sys.stdin.buffer, MAX_TEXT_BYTES + 1)
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
        return read_at_most(stream, MAX_TEXT_BYTES + 1)


def read_at_most(stream: BinaryIO | gzip.GzipFile, limit: int) -> bytes:
    """As `stream.read(limit)`, which under Wine touches `limit` bytes even for a tiny file."""
    data = bytearray()
    while chunk := stream.read(min(_CHUNK, limit - len(data))):
        data += chunk
    return bytes(data)


def walk(root: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """As `os.walk`, but sorted and through links.

    Each folder comes once, and one that cannot be read is an error.
    """

    def refuse(error: OSError) -> None:
        raise UserError(f"cannot read {error.filename}: {error.strerror}; check its permissions")

    seen: set[Path] = set()
    for directory, subfolders, names in os.walk(root, onerror=refuse, followlinks=True):
        here = Path(directory)
        if here.resolve() in seen:
            subfolders.clear()
            continue
        seen.add(here.resolve())
        for name in names:
            if not name.startswith(".") and not (here / name).exists():
                raise UserError(f"{shown(here / name)} is a link to nothing; mend or delete it")
        subfolders.sort(key=lambda name: ((here / name).is_symlink(), name))
        yield here, subfolders, sorted(names)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose content takes the place of `path` in one step, once all is on disk."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        system.replace_file(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes | str) -> None:
    with replacing(path) as stream:
        stream.write(content.encode() if isinstance(content, str) else content)


def shown(path: Path) -> str:
    """`path` as a person would type it: relative, if it lies under the current folder."""
    with contextlib.suppress(ValueError):
        return path.absolute().relative_to(Path.cwd()).as_posix()
    return path.as_posix()


def text_if_any(path: Path) -> str:
    """The text of a file that a program wrote or reads, or nothing if it is absent."""
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
