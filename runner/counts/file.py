"""Reading the files of `counts/`.

They hold YAML. They end in `.txt`, so that no release takes them for a part of the table.
"""

import datetime
import functools
from collections.abc import Mapping
from pathlib import Path

from runner.model.counts import Count
from runner.model.facts import Facts
from runner.pytorch.fact_values import parse_word
from runner.support.document import Diagnostic, Document
from runner.support.errors import UserError
from runner.support.files import read_text, shown
from runner.support.text import parse_whole_number
from runner.support.yaml_tree import Node
from runner.table.counts import VERSION, CountsFile, CountsFolder, Lines, Subject

FOLDER = "counts"
SECTIONS = ("files", "on_request")
TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"
_MOST_TESTS = 999_999_999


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
        file = parse_counts(path, document)
        if file and file.subject in files:
            twin = shown(files[file.subject].path)
            document.complain(1, f"{twin} counts the same suite and family; delete one of the two")
        elif file:
            files[file.subject] = file
        errors += sorted(set(document.problems))
    return CountsFolder(files), errors


def top_nodes(document: Document) -> dict[str, Node]:
    return document.top(("facts", "sample", *SECTIONS), VERSION)


def line_nodes(document: Document, section: Node | None) -> Mapping[str, Node]:
    """By test file, the lines under `files` or under `on_request`."""
    if section is None or section.value == "":
        return {}
    return document.mapping(section, "a list of counts", None)


def parse_counts(path: Path, document: Document) -> CountsFile | None:
    top = top_nodes(document)
    if not document.problems and not top.keys() >= {"facts", "files"}:
        remedy = "restore it, or delete it and count again with `add --write`"
        document.complain(1, f"the counts file lacks 'facts' or 'files'; {remedy}")
    if document.problems:
        return None
    version = int(float(document.text(top["version"], "version")))
    return CountsFile(path, _parse_subject(document, top), _parse_lines(document, top), version)


def _parse_subject(document: Document, top: Mapping[str, Node]) -> Subject:
    nodes = document.mapping(top["facts"], "facts", None)
    values = {name: document.text(node, name) for name, node in nodes.items()}
    if not values.get("suite"):
        remedy = "add it, as in suite: default"
        document.complain(top["facts"].line, f"the facts name no suite; {remedy}")
    if node := nodes.get("platform"):  # Under another spelling the counts would apply to no run.
        parse = functools.partial(parse_word, "platform")
        values["platform"] = document.parsed(node, "platform", parse) or ""
    sample = top.get("sample")
    if sample and sample.value not in ("true", "false"):
        document.complain(sample.line, "'sample' must be true or false")
    return Subject(Facts().updated(values), sample is not None and sample.value == "true")


def _parse_lines(document: Document, top: Mapping[str, Node]) -> Lines:
    counts: dict[str, Count] = {}
    accepted: dict[str, int] = {}
    for section in SECTIONS:
        for file, node in line_nodes(document, top.get(section)).items():
            if file in counts:
                document.complain(node.line, f"{file} is counted twice; delete one of its lines")
            fields = _fields_of(document, file, node)
            ran = _number(document, file, fields.get("ran"))
            skipped = _number(document, file, fields.get("skipped"))
            counts[file] = Count(ran, skipped, on_request=section == "on_request")
            if "accepted" in fields:
                accepted[file] = document.parsed(fields["accepted"], "accepted", _parse_time) or 0
    return Lines(counts, accepted)


def _fields_of(document: Document, file: str, node: Node) -> Mapping[str, Node]:
    if not isinstance(node.value, dict):
        return {"ran": node}
    if "ran" not in node.value:
        document.complain(node.line, f"the count of {file} lacks 'ran'; add it, as in ran: 12")
    return document.mapping(node, f"the count of {file}", ("ran", "skipped", "accepted"))


def _number(document: Document, file: str, node: Node | None) -> int:
    if node is None:
        return 0
    parse = functools.partial(parse_whole_number, least=0, most=_MOST_TESTS)
    return document.parsed(node, f"the count of {file}", parse) or 0


def _parse_time(text: str) -> int:
    try:
        time = datetime.datetime.strptime(text, TIME_FORMAT)
    except ValueError:
        raise ValueError(f"'{text}' is not a time; write it like 2026-11-03T01:00:07Z") from None
    return int(time.replace(tzinfo=datetime.timezone.utc).timestamp())
