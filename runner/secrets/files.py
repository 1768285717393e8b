"""Copying a file without its secrets, while that file is still being written."""

import json
import re
from collections.abc import Callable
from pathlib import Path

from runner.secrets.text import Secrets

_BLOCK = 2**22
# A block that ends in the middle of a line is masked together with this much on each side.
_CONTEXT = 2**16
_TEXT_IN_JOURNAL = re.compile(
    rb'(?P<key>"(?:message|trace|raw)": ?)(?P<value>"[^"\\\n]*(?:\\.[^"\\\n]*)*"?)'
)


class MaskedCopy:
    """Each byte keeps its place in the copy, so offsets and line numbers stay valid.

    A file that is its own target is masked in place. `before_masking` is called before each write
    that makes the copy differ from the source.
    """

    def __init__(
        self, source: Path, target: Path, secrets: Secrets, before_masking: Callable[[], None]
    ) -> None:
        self._source, self._target, self._before_masking = source, target, before_masking
        self._secrets = Secrets(secrets.spellings)  # No entry is matched with these files.
        self._is_journal = source.suffix == ".jsonl"
        self._last_size = 0
        self._copied = 0
        """How many bytes of the source are dealt with."""
        self._start_of_line = b""
        """The last bytes that were copied, if they did not end a line."""

    def advance(self, size: int) -> bool:
        """Copy the whole lines among the first `size` bytes, and say whether the size is new.

        The last line waits until it is whole, since half a secret would not be masked.
        """
        if size == self._last_size:
            return False
        self._last_size = size
        self._copy(size, is_complete=False)
        return True

    def finish(self) -> None:
        """Copy the rest of a file that nobody writes any more."""
        size = self._source.stat().st_size
        self._copy(size, is_complete=True)
        if self._target.exists() and self._target.stat().st_size > size:
            with self._target.open("r+b") as target:
                target.truncate(size)

    def _copy(self, size: int, *, is_complete: bool) -> None:
        with self._source.open("rb") as source:
            while (left := size - self._copied) > 0:
                source.seek(self._copied)
                # A journal's line can be masked only as a whole.
                data = source.read(left if self._is_journal else min(left, _BLOCK + _CONTEXT))
                if is_complete and len(data) == left:
                    length = len(data)
                elif b"\n" in data:
                    length = data.rindex(b"\n") + 1
                elif len(data) == _BLOCK + _CONTEXT and not self._is_journal:
                    length = _BLOCK  # The line is too long to wait for its end.
                else:
                    return
                self._write(data, length)

    def _write(self, data: bytes, length: int) -> None:
        """Copy the first `length` bytes of `data`. The others are context."""
        raw, before = data[:length], self._start_of_line
        masked = self._masked(before + data)[len(before) : len(before) + length]
        if masked != raw:
            self._before_masking()
        if masked != raw or self._source != self._target:
            if not self._target.exists():
                self._target.parent.mkdir(parents=True, exist_ok=True)
                self._target.touch()
            with self._target.open("r+b") as target:
                target.seek(self._copied)
                target.write(masked)
        self._copied += length
        self._start_of_line = b"" if raw.endswith(b"\n") else raw[-_CONTEXT:]

    def _masked(self, data: bytes) -> bytes:
        masked = self._secrets.masked_bytes(data)
        if self._is_journal and masked != data:
            # A secret may equal a key, and `repro` reads the order of the tests from the copy.
            return _TEXT_IN_JOURNAL.sub(self._masked_field, data)
        return masked

    def _masked_field(self, field: re.Match[bytes]) -> bytes:
        try:
            text = json.loads(field["value"])
        except ValueError:  # The line was torn as its process was killed.
            return field["key"] + b" " * len(field["value"])
        masked = self._secrets.masked(text)
        if masked == text:
            return field[0]
        return field["key"] + json.dumps(masked).encode().ljust(len(field["value"]))
