"""What every importer produces: items, each with its place in the source."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from runner.model.selectors import Expect, Selector
from runner.table.conditions import Clause

_URL = re.compile(r"(?:\b[Ss]ee:? +)?[(<]?(https?://[^\s<>()]*[^\s<>().,;:])[)>]?[.,;]?")
_RULER = re.compile(r"(?<!\S)[-=#*~_+\u2013\u2014\u2500]{3,}(?!\S)|^\W+$")


@dataclass(frozen=True)
class Substrings:
    """Means a test if all of these words are somewhere in its name, class or path, as in `-k`."""

    words: tuple[str, ...]
    file: str = "*"
    """The source applied the words to these files only."""
    hints: tuple[str, ...] = ()
    """The files that the list's author had in mind, although the words applied everywhere."""

    def __str__(self) -> str:
        return " and ".join(self.words)


@dataclass(frozen=True)
class Prefix:
    """Means every test whose id starts like this, as in `--deselect` and run_test.py's `-x`."""

    selector: Selector

    def __str__(self) -> str:
        return str(self.selector).removesuffix(".py")


@dataclass(frozen=True)
class Disabled:
    """Means what a key of upstream's JSON does: `test_x` is also `test_x_cuda_float32`."""

    test: str
    classes: tuple[str, ...]
    """What the name of its class may start with."""

    def __str__(self) -> str:
        return f"{self.test} ({self.classes[0]})"


Pattern = Selector | Substrings | Prefix | Disabled


@dataclass(frozen=True)
class Reason:
    text: str
    issue: str = ""

    @classmethod
    def of(cls, comment: str, source: str) -> "Reason":
        """A comment's words, with its first link as the issue. Without words, name the source."""
        link = _URL.search(comment)
        text = " ".join(without_rulers(_URL.sub("", comment, count=1)).split()).rstrip(" ,:;")
        return cls(text or f"Imported from {source}", link[1] if link else "")


def without_rulers(comment: str) -> str:
    """`Title` for `--- Title ---`."""
    return _RULER.sub("", comment).strip()


@dataclass(frozen=True)
class Item:
    place: str
    target: Pattern
    reason: Reason
    conditions: tuple[Clause, ...] = (Clause(),)
    """It applies where any one of them holds."""
    expect: Expect = Expect.SKIP


@dataclass
class SourceList:
    """What has been read from `path` so far."""

    path: Path = Path()
    roots: Sequence[Path] = ()
    """The suites' roots, to which the names of a team's own files are relative."""
    format: str = ""
    items: list[Item] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    dropped: int = 0

    @property
    def files(self) -> set[str]:
        """The patterns of the files to look in for the items' tests."""
        return {file for item in self.items for file in _files_of(item.target)}

    def remark(self, place: str, text: str) -> None:
        self.remarks.append(f"{place}: {text}" if place else text)

    def drop(self, place: str, why: str, number: int = 1) -> None:
        self.dropped += number
        self.remark(place, f"not imported: {why}")


def _files_of(target: Pattern) -> Sequence[str]:
    if isinstance(target, Substrings):
        return target.hints or [target.file]
    if isinstance(target, Prefix):
        return [target.selector.file if target.selector.name else f"{target}*"]
    return ["*" if isinstance(target, Disabled) else target.file]
