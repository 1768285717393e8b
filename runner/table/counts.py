"""What the folder `counts/` beside the table holds. `counts.file` reads and edits its files."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from runner.model.counts import Count, Counts, highest
from runner.model.facts import Facts, minor_version, nearest_earlier
from runner.model.runs import RunInfo

VERSION = 2


@dataclass(frozen=True)
class Subject:
    """What a set of counts is about: one suite, on one family of machines."""

    facts: Facts
    """Only the suite and the facts of the family, with versions as in `2.13`."""
    sample: bool = False
    """The sample says nothing about anyone's own build, so it has counts of its own."""

    @classmethod
    def of(cls, info: RunInfo) -> "Subject":
        facts = info.facts
        python, torch = minor_version(facts.python) or None, facts.release or None
        family = Facts(facts.platform, facts.arch, facts.os, torch=torch, python=python)
        return cls(family.updated({"suite": info.suite, **facts.own}), info.sample)

    def nearest_among(self, others: "list[Subject]") -> "Subject | None":
        """The other family from which this one borrows counts: the same work on its platform."""
        work = (self.facts.suite, self.facts.platform, self.sample)
        lenders = {
            other.facts: other
            for other in others
            if other != self and (other.facts.suite, other.facts.platform, other.sample) == work
        }
        nearest = nearest_earlier(self.facts, lenders)
        return lenders[nearest] if nearest else None


@dataclass(frozen=True)
class Lines:
    """The lines of one counts file."""

    counts: Counts = field(default_factory=dict)
    accepted: Mapping[str, int] = field(default_factory=dict)
    """For each file that has had a loss accepted: the start of the night of that loss."""

    def overrule(self, file: str, night: int) -> bool:
        """Whether what the night at this time knew of the file no longer counts."""
        return file in self.counts and (not night or night < self.accepted.get(file, 0))

    def with_new_names(self, renamed: Mapping[str, str]) -> "Lines":
        """These lines, and a copy for the new name of each file that has had a loss accepted.

        A line that counts no test is that of an old name whose count has moved already.
        """
        counts, accepted = dict(self.counts), dict(self.accepted)
        for old, new in renamed.items():
            if old in self.accepted and self.counts[old].ran:
                counts.setdefault(new, self.counts[old])
                accepted.setdefault(new, self.accepted[old])
        return Lines(counts, accepted)

    def merged_with(self, *sources: Counts) -> dict[str, Count]:
        """The one merge of counts: what the lines overrule is dropped, and the highest wins."""
        standing = [
            {file: count for file, count in source.items() if not self.overrule(file, count.night)}
            for source in sources
        ]
        return highest(self.counts, *standing)

    def united_with(self, other: "Lines") -> "Lines":
        """Two edits of one file as one. The later acceptance decides, and else the higher count."""
        counts, accepted = highest(self.counts, other.counts), {**self.accepted, **other.accepted}
        for file in accepted:
            if self.accepted.get(file) != other.accepted.get(file):
                later = max(self, other, key=lambda lines: lines.accepted.get(file, 0))
                counts[file], accepted[file] = later.counts[file], later.accepted[file]
        return Lines(counts, accepted)


@dataclass(frozen=True)
class CountsFile:
    path: Path
    subject: Subject
    lines: Lines
    version: int = VERSION


@dataclass(frozen=True)
class CountsFolder:
    files: Mapping[Subject, CountsFile] = field(default_factory=dict)

    def before_upgrade(self, subject: Subject) -> Lines:
        """The lines of the same machines with the previous torch or Python."""
        versions = {"torch": "", "python": ""}
        hardware = subject.facts.updated(versions)
        relatives = [other for other in self.files if other.facts.updated(versions) == hardware]
        previous = subject.nearest_among(relatives)
        return self.lines_of(previous) if previous else Lines()

    def lines_of(self, subject: Subject) -> Lines:
        return self.files[subject].lines if subject in self.files else Lines()
