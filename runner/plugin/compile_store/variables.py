"""Which environment variables a compiler may read: those whose names its own files contain.

A fixed list would miss the variables of a team's own compiler. And the whole environment would
never be the same twice, since CI puts the number of the job there.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ..scratch import CACHES
from .digests import file_digest
from .items import Store, StoredItem, key_of

_UPPER_CASE_WORD = re.compile(rb"[A-Z][A-Z0-9_]+")
# These say where and for whom a process runs. What a search path leads to is in the key already.
_OF_THE_PROCESS = re.compile(
    r"TMPDIR|TE?MP|(OLD)?PWD|_|SHLVL|HOSTNAME|TERM|COLUMNS|LINES|(LD_LIBRARY_|PYTHON)?PATH"
    r"|PYTEST_CURRENT_TEST|TORCHGATE_.*|.*_VISIBLE_DEVICES|(LOCAL_)?RANK"
)
_LARGE_FILE = 2**20
_words_by_digest: dict[str, str] = {}


def variables_read_by(files: Iterable[str], store: Store) -> dict[str, str]:
    """Only names in capitals are looked for in the compiler's `files`. Any other always counts."""
    words = " ".join(_words_in(path, store) for path in files)
    variables = {}
    for name, value in sorted(os.environ.items()):
        if name in CACHES or _OF_THE_PROCESS.fullmatch(name):
            continue
        # A part of a word counts, since a program's texts may overlap or run together.
        if not name.isupper() or name.lstrip("_") in words:
            variables[name] = value
    return variables


def _words_in(path: str, store: Store) -> str:
    """A large program takes a second to search, so its words are an item of the store too."""
    digest = file_digest(path)
    if digest not in _words_by_digest:
        key, is_large = key_of("words", digest), Path(path).stat().st_size > _LARGE_FILE
        item = store.find(key) if is_large else None
        if item is None:
            words = set(_UPPER_CASE_WORD.findall(Path(path).read_bytes()))
            item = StoredItem({"words": b" ".join(words)})
            if is_large:
                store.put(key, item)
        _words_by_digest[digest] = item.files["words"].decode()
    return _words_by_digest[digest]
