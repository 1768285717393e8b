"""What every importer produces: items, each with its place in the source."""

import os
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath

from runner.model.ids import TestId
from runner.model.selectors import Expect, Selector
from runner.secrets.text import Secrets
from runner.table.conditions import Clause

_URL = re.compile(r"(?:\b[Ss]ee:? +)?[(<]?(https?://[^\s<>()]*[^\s<>().,;:])[)>]?[.,;]?")
_RULER = re.compile(r"(?<!\S)[-=#*~_+\u2013\u2014\u2500]{3,}(?!\S)|^\W+$")


@dataclass(frozen=True)
class Substrings:
    """The tests that have all of these words somewhere in their name, class or path, as in `-k`."""

    words: tuple[str, ...]
    file: str = "*"
    """The source applied the words to these files only."""
    hints: tuple[str, ...] = ()
    """The files that the list's author had in mind, although the words applied everywhere."""

    def __str__(self) -> str:
        return " and ".join(self.words)


@dataclass(frozen=True)
class Prefix:
    """The tests whose ids start like this, as in `--deselect` and run_test.py's `-x`."""

    selector: Selector

    def __str__(self) -> str:
        return str(self.selector).removesuffix(".py")


@dataclass(frozen=True)
class Disabled:
    """The tests that a key of upstream's JSON names. `test_x` is also `test_x_cuda_float32`."""

    test: str
    classes: tuple[str, ...]
    """What the name of the test's class may start with."""

    def __str__(self) -> str:
        return f"{self.test} ({self.classes[0]})"


@dataclass(frozen=True)
class Parameters:
    """The cases of one test whose parameters, the text in brackets, start with a match."""

    test: Selector
    regex: "re.Pattern[str]"

    def __str__(self) -> str:
        return f'{self.test}[r"{self.regex.pattern}"]'


Pattern = Selector | Substrings | Prefix | Disabled | Parameters
"""Which tests an item names, in the terms of its own format."""


@dataclass(frozen=True)
class Reason:
    text: str
    issue: str = ""
    number: int = 0
    """The issue's number, if the source is a tracker's dump."""

    @classmethod
    def of(cls, comment: str, source: str) -> "Reason":
        """A comment's words, with its first link as the issue. With no words, name the source."""
        link = _URL.search(comment)
        words = without_rulers(_URL.sub("", comment, count=1)).split()
        text = " ".join(words).rstrip(" ,:;")
        # The source's folder stays out, or `--replace` from another folder would change every line.
        return cls(text or f"Imported from {PurePath(source).name}", link[1] if link else "")


def without_rulers(comment: str) -> str:
    """`Title` for `--- Title ---`."""
    return _RULER.sub("", comment).strip()


def excerpt(line: str) -> str:
    """The start of a line, for a remark. No word is cut, as half a secret would not be masked."""
    return textwrap.shorten(
        line, 160, placeholder=" ...", break_on_hyphens=False, break_long_words=False
    )


@dataclass(frozen=True)
class Item:
    """One thing that the source leaves out or expects to fail."""

    place: str
    target: Pattern
    reason: Reason
    conditions: tuple[Clause, ...] = (Clause(),)
    """The item applies where any one of these holds."""
    expect: Expect = Expect.SKIP

    def masked(self, secrets: Secrets, in_ids: Secrets) -> "Item":
        target, reason = self.target, self.reason
        if not secrets.occur_in(f"{target}\n{reason.text}\n{reason.issue}"):
            return self
        if isinstance(target, Selector):
            target = Selector.of(in_ids.masked_id(TestId(target)))
        text, issue = secrets.masked(reason.text), secrets.masked(reason.issue)
        return replace(self, target=target, reason=replace(reason, text=text, issue=issue))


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
    """How many items were not imported."""
    doubts: list[str] = field(default_factory=list)
    """Each reason to think that the source holds more than `items`."""
    is_log: bool = False

    @property
    def accounted_for(self) -> int:
        """A number that grows whenever a reader imports something or remarks on it."""
        return len(self.items) + len(self.remarks)

    @property
    def files(self) -> set[str]:
        """The patterns of the files to look in for the items' tests."""
        files: set[str] = set()
        for item in self.items:
            files.update(_files_of(item.target))
        return files

    def mask_secrets(self) -> None:
        """Mask the secrets in the items and the remarks.

        People chose the ids of a list, so no variable's value is masked there. The ids of a log
        are masked like those of plain JUnit.
        """
        secrets = Secrets.of(os.environ, public=self.files)
        in_ids = secrets if self.is_log else Secrets()
        self.items = [item.masked(secrets, in_ids) for item in self.items]
        self.remarks = [secrets.masked(remark) for remark in self.remarks]

    def remark(self, place: str, text: str) -> None:
        self.remarks.append(f"{place}: {text}" if place else text)

    def leave_out(self, place: str, why: str, number: int = 1) -> None:
        """Name items that were understood, and that have no place in the table."""
        self.dropped += number
        self.remark(place, f"not imported: {why}")

    def drop(self, place: str, why: str, number: int = 1) -> None:
        """Name items that could not be read, or not as their author meant them."""
        self.leave_out(place, why, number)
        self.doubt(place, "has an item that was not imported")

    def doubt(self, place: str, why: str) -> None:
        """Note a reason to think that the source was not read whole."""
        self.doubts.append(f"{place} {why}")


def _files_of(target: Pattern) -> Sequence[str]:
    if isinstance(target, Substrings):
        return target.hints or [target.file]
    if isinstance(target, Prefix):
        return [target.selector.file if target.selector.name else f"{target}*"]
    if isinstance(target, Parameters):
        return [target.test.file]
    return ["*" if isinstance(target, Disabled) else target.file]
