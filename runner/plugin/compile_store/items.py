"""The store's folder. An item is one zip file, named by its key.

An item appears whole, by a rename, so processes need no lock. Zip's checksums show damage, and the
key inside shows an item that is out of place. An item's time of change is its last use.
"""

from __future__ import annotations

import contextlib
import hashlib
import io
import json
import os
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ...model.shortcuts import Shortcut
from .. import shortcuts
from . import CannotStore
from .digests import file_digest
from .tally import StoreTally

_VERSION = 1
"""Raise it when the format changes, or when a key comes to cover more."""
ALL_ITEMS = "items-*/*/*"
"""A pattern for the items of every version."""
_ABOUT = "item.json"
_LARGEST_ITEM = 256 * 2**20


@dataclass(frozen=True)
class StoredItem:
    files: dict[str, bytes]
    seconds: float = 0.0
    """How long it took to make."""
    inputs: dict[str, str] = field(default_factory=dict)
    """The digest of each file that was read to make it, and that its key does not cover."""


def key_of(*parts: object) -> str:
    """The parts are texts and bytes, or lists and dicts of those."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def write_whole(path: Path, content: bytes) -> None:
    """No other process sees the file until it is complete."""
    draft = path.with_name(f"{path.name}.{os.urandom(8).hex()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


class Store:
    def __init__(self, folder: Path, tally: StoreTally) -> None:
        self._folder = folder / f"items-{_VERSION}"
        self.tally = tally

    def find(self, key: str) -> StoredItem | None:
        """None unless the item is whole, is this user's, and its inputs are as they were."""
        path = self._path_of(key)
        try:
            item = _read(path, key)
        except Exception:  # Damage can raise nearly any error.
            return None
        if any(file_digest(name) != digest for name, digest in item.inputs.items()):
            return None
        with contextlib.suppress(OSError):
            os.utime(path)
        return item

    def take(self, key: str) -> StoredItem | None:
        """As `find`, for an item that is about to stand in for a compile."""
        item = self.find(key)
        if item:
            shortcuts.take(Shortcut.COMPILE_STORE)
            self.tally.hit(item.seconds)
        else:
            self.tally.miss()
        return item

    def put(self, key: str, item: StoredItem) -> None:
        if sum(map(len, item.files.values())) > _LARGEST_ITEM:
            return
        path = self._path_of(key)
        try:
            self._folder.mkdir(exist_ok=True)
            path.parent.mkdir(exist_ok=True)
            write_whole(path, _packed(key, item))
        except OSError as error:
            self.tally.note(f"the compile store could not be written to ({error.strerror})")

    @contextlib.contextmanager
    def costing_only_time(self) -> Iterator[None]:
        """Leave the block at any error. Tests mock all sorts of things that the store uses, and
        the caller goes on to compile as usual."""
        try:
            yield
        except CannotStore as error:
            if str(error):
                self.tally.note(str(error))
        except Exception:
            pass

    def _path_of(self, key: str) -> Path:
        return self._folder / key[:2] / f"{key}.zip"


def _packed(key: str, item: StoredItem) -> bytes:
    about = {"key": key, "files": list(item.files), "seconds": item.seconds, "inputs": item.inputs}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_ABOUT, json.dumps(about))
        for name, content in item.files.items():
            archive.writestr(f"files/{name}", content)
    return buffer.getvalue()


def _read(path: Path, key: str) -> StoredItem:
    with path.open("rb") as stream, zipfile.ZipFile(stream) as archive:
        about = json.loads(archive.read(_ABOUT))
        if about["key"] != key or os.fstat(stream.fileno()).st_uid != os.getuid():
            raise CannotStore
        files = {name: archive.read(f"files/{name}") for name in about["files"]}
    return StoredItem(files, float(about["seconds"]), dict(about["inputs"]))
