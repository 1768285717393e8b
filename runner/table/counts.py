"""The folder `counts/` beside the table: for each suite and family, the count of each test file.

Its files hold YAML. They end in `.txt`, so that no release takes them for a part of the table.
"""

import functools
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from runner.model.counts import Count
from runner.model.facts import Facts, minor_version, release
from runner.model.runs import RunInfo
from runner.pytorch.fact_values import parse_word
from runner.support.document import Diagnostic, Document, Node
from runner.support.errors import UserError
from runner.support.files import read_text, shown
from runner.support.text import parse_whole_number

VERSION = 1
FOLDER = "counts"
_HEADING = "# How many tests each file is known to run. `torchgate add --write` keeps this file."
_SECTIONS = {"files": False, "on_request": True}
_MOST_TESTS = 999_999_999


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

    @property
    def file_name(self) -> str:
        facts = self.facts
        words = [facts.suite, "sample" * self.sample, facts.platform, facts.arch, facts.os]
        words += [facts.python and f"py{facts.python}", facts.torch and f"torch{facts.torch}"]
        name = "-".join(filter(None, (*words, *facts.own_words)))
        return re.sub(r"[^\w.=-]", "_", name) + ".txt"

    def can_stand_in_for(self, other: "Subject") -> bool:
        ours, theirs = self.facts, other.facts
        is_same_work = (ours.suite, self.sample) == (theirs.suite, other.sample)
        return is_same_work and ours.platform == theirs.platform

    def is_on_same_machines_as(self, other: "Subject") -> bool:
        """Whether the two differ at most in the release of torch and the version of Python."""
        versions = {"torch": "", "python": ""}
        return self.facts.updated(versions) == other.facts.updated(versions)

    def distance_to(self, other: "Subject") -> tuple[object, ...]:
        """Orders families: another release first, then another Python, then other machines."""
        ours, theirs = self.facts, other.facts
        differences = (ours.own != theirs.own, ours.os != theirs.os, ours.arch != theirs.arch)
        python, torch = (_gap(ours.get(name), theirs.get(name)) for name in ("python", "torch"))
        return *differences, ours.python != theirs.python, torch, python, other.file_name


@dataclass(frozen=True)
class CountsFile:
    path: Path
    subject: Subject
    counts: Mapping[str, Count]

    @property
    def text(self) -> str:
        family = {name: value for name, value in self.subject.facts.as_dict().items() if value}
        lines = [_HEADING, f"version: {VERSION}", f"facts: {_quoted(family)}"]
        lines += ["sample: true"] * self.subject.sample
        for section, on_request in _SECTIONS.items():
            files = sorted(f for f, count in self.counts.items() if count.on_request == on_request)
            if files or not on_request:
                lines.append(f"{section}:")
                lines += [f"  {_key(file)}: {self.counts[file].tests}" for file in files]
        return "\n".join(lines) + "\n"


@dataclass(frozen=True)
class CountsFolder:
    files: Mapping[Subject, CountsFile] = field(default_factory=dict)

    def nearest(self, subject: Subject) -> Mapping[str, Count]:
        file = self.nearest_file(subject)
        return file.counts if file else {}

    def nearest_file(self, subject: Subject) -> CountsFile | None:
        """The subject's own counts, or else those of the nearest family of its platform."""
        others = [other for other in self.files if other.can_stand_in_for(subject)]
        return self.files[min(others, key=subject.distance_to)] if others else None

    def path_for(self, subject: Subject, table_folder: Path) -> Path:
        """Where a subject's counts are kept. That is never the file of another subject."""
        if subject in self.files:
            return self.files[subject].path
        path = table_folder / FOLDER / subject.file_name
        while path.name.lower() in {file.path.name.lower() for file in self.files.values()}:
            path = path.with_stem(f"{path.stem}-new")
        return path


def load_counts(table_folder: Path) -> CountsFolder:
    counts, errors = read_counts(table_folder)
    if errors:
        raise UserError("\n".join(map(str, errors[:20])))
    return counts


def read_counts(table_folder: Path) -> tuple[CountsFolder, list[Diagnostic]]:
    """The counts that can be read, and what is wrong with the others."""
    files: dict[Subject, CountsFile] = {}
    errors: list[Diagnostic] = []
    for path in sorted((table_folder / FOLDER).glob("[!.]*.txt")):
        document = Document(shown(path), read_text(path).text)
        file = _parse(path, document)
        if file and files.setdefault(file.subject, file) is not file:
            twin = shown(files[file.subject].path)
            document.complain(1, f"{twin} counts the same suite and family; delete one of the two")
        errors += sorted(set(document.problems))
    return CountsFolder(files), errors


def _parse(path: Path, document: Document) -> CountsFile | None:
    top = document.top(("facts", "sample", *_SECTIONS), VERSION)
    if not document.problems and not top.keys() >= {"facts", "files"}:
        remedy = "restore it, or delete it and count again with `add --write`"
        document.complain(1, f"the counts file lacks 'facts' or 'files'; {remedy}")
    if document.problems:
        return None
    facts = _parse_facts(document, top["facts"])
    counts: dict[str, Count] = {}
    for section, on_request in _SECTIONS.items():
        for file, node in _lines(document, top.get(section), section).items():
            if file in counts:
                document.complain(node.line, f"{file} is counted twice; delete one of its lines")
            tests = document.parsed(node, f"the count of {file}", _parse_count)
            counts[file] = Count(tests or 0, on_request)
    if (sample := top.get("sample")) and sample.value not in ("true", "false"):
        document.complain(sample.line, "'sample' must be true or false")
    return CountsFile(path, Subject(facts, sample is not None and sample.value == "true"), counts)


def _parse_facts(document: Document, facts: Node) -> Facts:
    nodes = document.mapping(facts, "facts", None)
    values = {name: document.text(node, name) for name, node in nodes.items()}
    if not values.get("suite"):
        document.complain(facts.line, "the facts name no suite; add it, as in suite: default")
    if node := nodes.get("platform"):  # Under another spelling the counts would apply to no run.
        parse = functools.partial(parse_word, "platform")
        values["platform"] = document.parsed(node, "platform", parse) or ""
    return Facts().updated(values)


def _lines(document: Document, node: Node | None, section: str) -> Mapping[str, Node]:
    return {} if node is None or node.value == "" else document.mapping(node, f"'{section}'", None)


def _parse_count(text: str) -> int:
    return parse_whole_number(text, least=0, most=_MOST_TESTS)


def _key(file: str) -> str:
    return file if re.fullmatch(r"\w[\w./-]*", file) else _quoted(file)


def _quoted(value: object) -> str:
    """JSON is YAML too, except for the pairs of escapes that it writes for an emoji."""
    return json.dumps(value, ensure_ascii=False)


def _gap(ours: str | None, theirs: str | None) -> tuple[bool, list[int]]:
    """Orders versions by their distance from ours, with all earlier ones before any later one."""
    here, there = release(ours or ""), release(theirs or "")
    is_later = there > here
    return is_later, [number if is_later else -number for number in there]
