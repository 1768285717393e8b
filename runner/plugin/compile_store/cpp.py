"""Inductor's C++ compiles, just in time and ahead of time.

The store keeps objects, and every link is made afresh. A link takes a tenth of a second, and
depends on torch's libraries, which change far more often than the headers that a kernel reads.

An object's key is its source, its flags and the `Toolchain`. Its item lists each header that was
read, and is a hit only while they are all the same. The source's temporary path is not in the key,
so `__FILE__` in a stored object is the path that the source had when it was compiled.
"""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from time import perf_counter, time_ns
from typing import NamedTuple

from . import CannotStore
from .command import CompileCommand, listed_headers
from .digests import file_digest, has_changed_since
from .headers import PrecompiledHeader
from .items import Store, StoredItem, key_of, write_whole
from .toolchain import Toolchain, inspect_toolchain

# With these, an object depends on more than its headers, or Inductor wants the list of them itself.
_UNSAFE_FLAG = re.compile(r"-(M|include|imacros|x$|fprofile|fauto-profile|fmodule)")
_UNSAFE_SOURCE = re.compile(rb"__DATE__|__TIME|\.incbin|\.include")
_QUOTED_INCLUDE = re.compile(r'include\s*\(?\s*"([^"\n]+)"')
_OPENING_COMMENTS = re.compile(rb"(//[^\r\n\\]*\n)*")


class _CompilerFailed(Exception):
    """The compiler has failed on a command in the form that the store gives it."""


class _Try(NamedTuple):
    has_compiled: bool
    error: BaseException | None = None
    """The compiler's error, if it was the compiler that failed."""


class CppCompiler:
    """Stands in for `run_command`, which is Inductor's own function. Without a store, as in a
    retry, it only sees to the precompiled headers."""

    def __init__(
        self, run_command: Callable[[str, str], None], headers: Path, store: Store | None
    ) -> None:
        self._run_command, self._headers, self._store = run_command, headers, store

    def run(self, line: str, cwd: str) -> None:
        command = CompileCommand.parse(line, self._headers)
        if command and command.precompiles and Path(command.source).is_relative_to(self._headers):
            PrecompiledHeader(command.source).postpone(command)
        elif command and command.source.endswith(".cpp") and self._store:
            first = self._try_with_store(command, cwd, self._store)
            if first.has_compiled:
                return
            # A compile that has just failed fails again here, and so with Inductor's own command.
            self._run_as_usual(line, command, cwd)
            if first.error and self._try_with_store(command, cwd, self._store).has_compiled:
                raise first.error  # The compiler fails at random, which the store must not hide.
        else:
            self._run_as_usual(line, command, cwd)

    def _run_as_usual(self, line: str, command: CompileCommand | None, cwd: str) -> None:
        if command and command.header:
            header = PrecompiledHeader(command.header)
            header.build(lambda request: self._run_command(str(request), cwd))
        self._run_command(line, cwd)

    def _try_with_store(self, command: CompileCommand, cwd: str, store: Store) -> _Try:
        with store.costing_only_time():
            try:
                self._run_with_store(command, cwd, store)
            except _CompilerFailed as failure:
                return _Try(has_compiled=False, error=failure.__cause__)
            return _Try(has_compiled=True)
        return _Try(has_compiled=False)

    def _run_with_store(self, command: CompileCommand, cwd: str, store: Store) -> None:
        if not command.links:
            self._compile(command, cwd, store)
            return
        with tempfile.TemporaryDirectory() as folder:
            object_file = Path(folder, "kernel.o")
            self._compile(command.writing(object_file, "-c"), cwd, store)
            self._run_for_store(replace(command, source=str(object_file), header=""), cwd)

    def _compile(self, command: CompileCommand, cwd: str, store: Store) -> None:
        if any(map(_UNSAFE_FLAG.match, command.flags)):
            raise CannotStore
        started = time_ns()
        toolchain = inspect_toolchain(command.compiler, command.flags, store)
        key, output = _key(command, cwd, toolchain), Path(cwd, command.output)
        if item := store.take(key):
            write_whole(output, item.files["output"])
            return
        if command.header:
            header = PrecompiledHeader(command.header)
            header.build(lambda request: self._run_for_store(request, cwd))
        with tempfile.TemporaryDirectory() as folder:
            listing, before = Path(folder, "listing"), perf_counter()
            self._run_for_store(command.listing_headers(listing), cwd)
            seconds = perf_counter() - before
            with store.costing_only_time():
                inputs = _inputs(command, listed_headers(listing), toolchain, started)
                store.put(key, StoredItem({"output": output.read_bytes()}, seconds, inputs))

    def _run_for_store(self, command: CompileCommand, cwd: str) -> None:
        try:
            self._run_command(str(command), cwd)
        except Exception as error:
            raise _CompilerFailed from error


def _key(command: CompileCommand, cwd: str, toolchain: Toolchain) -> str:
    parts = [toolchain.key, command.flags, _code_in(Path(cwd, command.source))]
    if command.header:
        parts += [PrecompiledHeader(command.header).command.flags, _code_in(Path(command.header))]
    return key_of("c++", *parts)


def _code_in(source: Path) -> bytes:
    """The source without the text of its opening comments, in which AOTInductor names a temporary
    file."""
    text = source.read_bytes()
    names = _QUOTED_INCLUDE.findall(text.decode(errors="replace"))
    if _UNSAFE_SOURCE.search(text) or any(Path(source.parent, name).exists() for name in names):
        raise CannotStore
    comments = _OPENING_COMMENTS.match(text)
    end = comments.end() if comments else 0
    return b"\n" * text.count(b"\n", 0, end) + text[end:]


def _inputs(
    command: CompileCommand, read: list[str], toolchain: Toolchain, started: int
) -> dict[str, str]:
    """The digest of each header that a compile has read, if they are what the compiler saw."""
    in_key = {command.source}
    if command.header:
        precompiled = PrecompiledHeader(command.header)
        read, started = [*read, *precompiled.headers], min(started, precompiled.started)
        in_key |= {command.header, precompiled.command.output}
    inputs = {path: file_digest(path) for path in read if path not in in_key}
    # Elsewhere, a new header that hides one of these would go unnoticed.
    if not toolchain.include_path.holds(inputs):
        raise CannotStore
    if toolchain.has_changed_since(started) or any(has_changed_since(started, p) for p in inputs):
        raise CannotStore
    return inputs
