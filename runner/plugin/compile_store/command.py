"""One of Inductor's command lines, taken apart."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

_AS_HEADER = ["-x", "c++-header"]


@dataclass(frozen=True)
class CompileCommand:
    compiler: str
    source: str
    flags: list[str]
    output: str
    header: str = ""
    """The precompiled header that it starts from."""
    precompiles: bool = False
    """Whether the source is a header."""

    @classmethod
    def parse(cls, line: str, headers: Path) -> CompileCommand | None:
        """None unless it starts with one source, and names its output, as Inductor's do (2.7 to
        2.14). `headers` is the folder of the precompiled headers."""
        compiler, *words = shlex.split(line)
        precompiles = words[:2] == _AS_HEADER
        words = words[2:] if precompiles else words
        if "-o" not in words[1:-1] or not words[1].startswith("-"):
            return None
        source, *flags = words
        output, header = _take_value(flags, "-o"), ""
        if "-include" in flags and Path(flags[flags.index("-include") + 1]).is_relative_to(headers):
            header = _take_value(flags, "-include")
        return cls(compiler, source, flags, output, header, precompiles)

    @property
    def links(self) -> bool:
        return not {"-c", "-E", "-S"}.intersection(self.flags)

    def writing(self, output: Path, *more_flags: str) -> CompileCommand:
        return replace(self, output=str(output), flags=[*self.flags, *more_flags])

    def listing_headers(self, listing: Path) -> CompileCommand:
        """The same command, which also writes down the files that it reads."""
        return replace(self, flags=[*self.flags, "-MD", "-MT", "output", "-MF", str(listing)])

    def __str__(self) -> str:
        language = _AS_HEADER if self.precompiles else []
        header = ["-include", self.header] if self.header else []
        words = [*language, self.source, *header, *self.flags, "-o", self.output]
        return shlex.join([self.compiler, *words])


def listed_headers(listing: Path) -> list[str]:
    """The files in the rule for `make` that `-MD` writes."""
    _, _, files = listing.read_text("utf-8", "surrogateescape").partition(":")
    words = re.findall(r"(?:\\ |\S)+", files.replace("\\\n", " "))
    return [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words]


def _take_value(flags: list[str], option: str) -> str:
    position = flags.index(option)
    del flags[position]
    return flags.pop(position)
