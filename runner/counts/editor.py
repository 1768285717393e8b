"""Changing a file of `counts/` in place. Comments, line ends and other lines stay as they are."""

import datetime
import json
import re
from collections.abc import Collection
from pathlib import Path

from runner.counts.file import (
    FOLDER,
    SECTIONS,
    TIME_FORMAT,
    line_nodes,
    parse_counts,
    top_nodes,
)
from runner.support.document import Document
from runner.support.errors import UserError
from runner.support.files import shown
from runner.support.yaml_tree import Node
from runner.table.counts import VERSION, CountsFile, Lines, Subject

_HEADING = "# How many tests each file is known to run. `torchgate add --write` keeps this file."


def path_for_new(subject: Subject, table_folder: Path, taken: Collection[Path]) -> Path:
    """Where a subject's first counts go. `taken` are the files of other subjects."""
    facts = subject.facts
    sample = "sample" if subject.sample else ""
    python = f"py{facts.python}" if facts.python else ""
    torch = f"torch{facts.torch}" if facts.torch else ""
    words = [facts.suite, sample, facts.platform, facts.arch, facts.os, python, torch]
    name = "-".join(filter(None, [*words, *facts.own_words]))
    name = re.sub(r"[^\w.=-]", "_", name)
    while f"{name}.txt".lower() in {path.name.lower() for path in taken}:
        name += "-new"
    return table_folder / FOLDER / f"{name}.txt"


def edited(file: CountsFile, wanted: Lines, text: str) -> str:
    """The text of a file with the `wanted` lines. `text` is what it holds now, if it exists."""
    original = text or _empty_file(file.subject)
    document = Document(shown(file.path), original)
    before = parse_counts(file.path, document)
    if before is None or document.problems:
        raise UserError(str(document.problems[0]))
    if before.lines != file.lines:  # Another command has changed the file since it was read.
        wanted = before.lines.united_with(wanted)
    changed = _files_that_differ(before.lines, wanted)
    if not changed:
        return text
    new_text = _Rows(document, original).with_lines(changed, wanted)
    _require_lines(file.path, new_text, wanted)
    return new_text


def _require_lines(path: Path, text: str, wanted: Lines) -> None:
    """Read the new text back, since YAML has forms that an edit by rows would get wrong."""
    after = parse_counts(path, Document(shown(path), text))
    if after is None or _files_that_differ(after.lines, wanted):
        remedy = "write each count on a line of its own, without YAML aliases"
        raise UserError(f"cannot edit {shown(path)}, so nothing was changed; {remedy}")


class _Rows:
    """The rows of a file's text. A row may grow into several, so that the numbers stay valid."""

    def __init__(self, document: Document, text: str) -> None:
        self._line_end = "\r\n" if "\r\n" in text else "\n"
        self._rows = [row + self._line_end for row in text.splitlines()]
        self._inserted: dict[int, list[str]] = {}
        """By the number of the row that they follow."""
        self._top = top_nodes(document)
        self._nodes = {name: line_nodes(document, self._top.get(name)) for name in SECTIONS}

    def with_lines(self, files: list[str], lines: Lines) -> str:
        self._replace(self._top["version"], str(VERSION))
        new_section: list[str] = []
        for file in files:
            section = "on_request" if lines.counts[file].on_request else "files"
            if file in self._nodes[section]:
                self._replace(self._nodes[section][file], _value(file, lines))
                continue
            self._remove(file)
            if section in self._top:
                self._insert(section, file, _value(file, lines))
            else:
                new_section.append(f"  {_key(file)}: {_value(file, lines)}")
        if new_section:
            self._inserted.setdefault(len(self._rows), []).extend(["on_request:", *new_section])
        return self._text()

    def _replace(self, node: Node, value: str) -> None:
        row = self._rows[node.line - 1]
        self._rows[node.line - 1] = row[: node.column] + value + row[node.end_column :]

    def _remove(self, file: str) -> None:
        for nodes in self._nodes.values():
            if file in nodes:
                self._rows[nodes[file].line - 1] = ""

    def _insert(self, section: str, file: str, value: str) -> None:
        """Put a line after the one that precedes it in the alphabet, indented like the others."""
        nodes = self._nodes[section]
        preceding = max((other for other in nodes if other < file), default=None)
        place = nodes[preceding].end_line if preceding else self._top[section].key_line
        indent = " " * (self._top[section].column if nodes else 2)
        self._inserted.setdefault(place, []).append(f"{indent}{_key(file)}: {value}")

    def _text(self) -> str:
        parts = []
        for number, row in enumerate(self._rows, 1):
            parts.append(row)
            parts += (new + self._line_end for new in self._inserted.get(number, ()))
        return "".join(parts)


def _empty_file(subject: Subject) -> str:
    family = {name: value for name, value in subject.facts.as_dict().items() if value}
    rows = [_HEADING, f"version: {VERSION}", f"facts: {_quoted(family)}"]
    if subject.sample:
        rows.append("sample: true")
    return "\n".join([*rows, "files:", ""])


def _files_that_differ(lines: Lines, wanted: Lines) -> list[str]:
    return [file for file in sorted(wanted.counts) if _differs(file, lines, wanted)]


def _differs(file: str, lines: Lines, wanted: Lines) -> bool:
    if file not in lines.counts or lines.counts[file].on_request != wanted.counts[file].on_request:
        return True
    return _value(file, lines) != _value(file, wanted)


def _value(file: str, lines: Lines) -> str:
    count = lines.counts[file]
    details = [f"skipped: {count.skipped}"] if count.skipped else []
    if file in lines.accepted:
        time = datetime.datetime.fromtimestamp(lines.accepted[file], datetime.timezone.utc)
        details.append(f"accepted: {time.strftime(TIME_FORMAT)}")
    return f"{{ran: {count.ran}, {', '.join(details)}}}" if details else str(count.ran)


def _key(file: str) -> str:
    return file if re.fullmatch(r"\w[\w./-]*", file) else _quoted(file)


def _quoted(value: object) -> str:
    """JSON is YAML too, except for the pairs of escapes that it writes for an emoji."""
    return json.dumps(value, ensure_ascii=False)
