"""What every importer produces: items, each with its place in the source."""

from dataclasses import dataclass, field

from runner.model.selectors import Expect, Selector
from runner.table.conditions import Clause


@dataclass(frozen=True)
class Substrings:
    """A test is meant if all of these words are somewhere in its name, class or path."""

    words: tuple[str, ...]
    files: tuple[str, ...] = ("*",)
    """Where the list's author had in mind."""

    def __str__(self) -> str:
        return " and ".join(self.words)


@dataclass(frozen=True)
class Item:
    place: str
    target: Selector | Substrings
    reason: str
    conditions: tuple[Clause, ...] = (Clause(),)
    """It applies where any one of them holds."""
    expect: Expect = Expect.SKIP
    issue: str = ""


@dataclass
class SourceList:
    format: str = ""
    items: list[Item] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    dropped: int = 0

    @property
    def files(self) -> set[str]:
        """The patterns of the files that the items can be in."""
        targets = (item.target for item in self.items)
        return {
            file for t in targets for file in (t.files if isinstance(t, Substrings) else [t.file])
        }

    def remark(self, place: str, text: str) -> None:
        self.remarks.append(f"{place}: {text}" if place else text)

    def drop(self, place: str, why: str) -> None:
        self.dropped += 1
        self.remark(place, f"not imported: {why}")
