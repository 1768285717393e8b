"""Reading the table's files, strictly, with every error at once."""

import datetime
import functools
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from runner.model.facts import OwnFacts
from runner.model.ids import TestId, file_name
from runner.model.operator_names import op_filter, parse_dtype, parse_op
from runner.model.runs import Run
from runner.model.selectors import EVERY_TEST, Expect, OpFilter, Selector
from runner.pytorch.fact_values import require_known
from runner.pytorch.suites import Suite
from runner.pytorch.suites_yaml import SuitesFile, is_suites_file
from runner.support import program
from runner.support.document import Diagnostic, Document, yaml_files
from runner.support.errors import UserError, suggest
from runner.support.files import read_text, shown
from runner.support.text import count
from runner.support.yaml_tree import Node
from runner.table.conditions import Clause, Condition, parse_value
from runner.table.model import Entry, EntryFields, Rule, Table, any_device

VERSION = 1
FILE_KEYS = ("when", "unless", "entries")
ENTRY_KEYS = (
    *("reason", "expect", "tests", "ops", "dtypes", "error"),
    *("when", "unless", "issue", "owner", "added"),
)

_NO_CLAUSE = Clause()
_EXPECTS = {expect.value: expect for expect in Expect}
_PROBLEMS_SHOWN = 20
_NEAR_PLACEHOLDER = re.compile(r"\{ ?dev\w* ?\}", re.IGNORECASE)


def table_files(folder: Path) -> list[Path]:
    return [path for path in yaml_files(folder) if not is_suites_file(path)]


def is_table_file(path: Path, folder: Path) -> bool:
    """Every YAML file under `folder` is a file of the table, but `suites.yaml` and hidden files."""
    return (
        path.is_relative_to(folder)
        and path.suffix.lower() in (".yaml", ".yml")
        and not is_suites_file(path)
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


@dataclass(frozen=True)
class Vocabulary:
    """The names that conditions may use."""

    suites: Collection[str]
    own_facts: OwnFacts
    parts: Mapping[str, Suite] = field(default_factory=dict)
    """No condition can name one of these, since its runs have the facts of its parent."""

    @classmethod
    def of(cls, suites_file: SuitesFile, runs: Sequence[Run]) -> "Vocabulary":
        suites = {*suites_file.suites, *(run.info.suite for run in runs)}
        return cls(suites, suites_file.facts, suites_file.parts)

    def refuse_a_part(self, suite: str) -> None:
        if suite in self.parts:
            parent = self.parts[suite].name
            rule = f"'{suite}' is a part, to which the entries for {parent} apply"
            raise ValueError(f"{rule}; write {parent} here")


def load_table(paths: Sequence[Path], vocabulary: Vocabulary | None = None) -> Table:
    table, problems = read_table(paths, vocabulary)
    if problems:
        lines = [str(problem) for problem in problems[:_PROBLEMS_SHOWN]]
        if len(problems) > _PROBLEMS_SHOWN:
            lines.append(f"`{program.command('check')}` lists them all")
        raise UserError("\n".join([f"the table has {count(len(problems), 'error')}:", *lines]))
    return table


def read_table(
    paths: Sequence[Path], vocabulary: Vocabulary | None = None
) -> tuple[Table, list[Diagnostic]]:
    """The table as far as it can be read, and its errors."""
    rules: list[Rule] = []
    problems: list[Diagnostic] = []
    for path in paths:
        file = TableFile(path, read_text(path).text, vocabulary)
        rules += file.rules
        problems += sorted(set(file.document.problems))
    return Table(rules), problems


def parse_selector(text: str) -> Selector:
    """A selector as people write it, in its one spelling."""
    # The `in` tests come before the searches, which would slow the reading of a large table.
    file, cls, name = TestId(text).without_addresses().segments
    selector = Selector(file_name(file), cls.strip(), name.strip())
    if not selector.file or ("::" in text and not selector.name):
        raise ValueError(f"'{text}' lacks a name; write FILE, FILE::NAME or FILE::CLASS::TEST")
    if _is_not_a_file(selector.file):
        raise ValueError(
            f"'{text}' does not start with a file; write FILE::CLASS::TEST, with * for any file"
        )
    if "{" in text and (wrong := _NEAR_PLACEHOLDER.search(any_device(text))):
        raise ValueError(f"unknown placeholder {wrong[0]}; use {{device}} or {{DEVICE}}")
    if " " in text and _runs_on(text):
        raise ValueError(f"'{text}' runs on after the test; give each test its own '- ' line")
    if "[" in text and "*" not in text and text.count("[") > text.count("]"):
        raise ValueError(f"'{text}' has an open bracket; put the whole name in quotes")
    return selector


@functools.lru_cache(maxsize=4096)
def _is_not_a_file(file: str) -> bool:
    """Whether the text looks like a test, a class or a dotted module, and not like a path."""
    return bool(re.search(r"[\s:\[\],]|^Test[A-Z]|\.(?!py$|\*)", file))


def _runs_on(text: str) -> bool:
    """Whether a second test follows the first, as when YAML has folded two lines into one."""
    after_the_file = text.partition("::")[2]
    before_parameters = after_the_file.partition("[")[0]
    return any(sign in before_parameters for sign in (".py::", " - ", "\n"))


class TableFile:
    """One file of the table: its rules, and the YAML that they came from."""

    def __init__(self, path: Path, text: str, vocabulary: Vocabulary | None = None) -> None:
        """Without a vocabulary, any name of a suite or a fact will do."""
        self.document = Document(shown(path), text)
        self._path, self._vocabulary = path, vocabulary
        top = self.document.top(FILE_KEYS, VERSION)
        self.condition = Condition().plus(self._clause(top, "when"), self._clause(top, "unless"))
        self.entries = top.get("entries")
        """The YAML under `entries`, if the file has that key."""
        self.nodes: dict[Entry, Node] = {}
        self.rules: list[Rule] = []
        if self.entries and self.entries.value != "":
            for node in self.document.items(self.entries):
                self.rules += self._rules(node)

    def _rules(self, node: Node) -> Iterator[Rule]:
        document = self.document
        nodes = document.mapping(node, "an entry", ENTRY_KEYS)
        if not isinstance(node.value, dict):
            return
        fields = self._fields(node, nodes)
        condition = self.condition
        if fields.when or fields.unless:
            condition = condition.plus(fields.when, fields.unless)
        entry = Entry(fields, condition, self._path, document.name, node.line)
        self.nodes[entry] = node
        if (only := self._op_filter(nodes)) is None:
            return
        if only and "tests" not in nodes:
            yield Rule(EVERY_TEST.limited_to(only), entry, node.line, node.column)
        elif "tests" not in nodes or not nodes["tests"].value:
            document.complain(node.line, "the entry has no tests; list some, or delete it")
        else:
            for item in document.items(nodes["tests"]):
                if selector := document.parsed(item, "a test", parse_selector):
                    selector = selector.limited_to(only) if only else selector
                    yield Rule(selector, entry, item.line, item.column)

    def _op_filter(self, nodes: dict[str, Node]) -> OpFilter | None:
        """None if a list has no valid name, because an empty list would allow every test."""
        lists = {}
        if "ops" in nodes:
            lists["ops"] = self._values(nodes["ops"], "ops", parse_op)
        if "dtypes" in nodes:
            lists["dtypes"] = self._values(nodes["dtypes"], "dtypes", parse_dtype)
        return op_filter(**lists) if all(lists.values()) else None

    def _fields(self, node: Node, nodes: dict[str, Node]) -> EntryFields:
        document = self.document
        expect, added = Expect.SKIP, ""
        if "reason" not in nodes:
            document.complain(node.line, "the entry has no reason; add 'reason: WHY'")
        if "expect" in nodes:
            # An unknown word counts as `fail`, so that an `error` beside it is no second complaint.
            expect = document.parsed(nodes["expect"], "expect", _parse_expect) or Expect.FAIL
        if "added" in nodes:
            added = document.parsed(nodes["added"], "added", _parse_date) or ""
        if "error" in nodes and expect not in (Expect.FAIL, Expect.FLAKY):
            remedy = "use 'expect: fail' or 'expect: flaky', or delete it"
            message = f"'error' has no effect on '{expect.value}'; {remedy}"
            document.complain(nodes["error"].key_line, message)
        return EntryFields(
            reason=self._text(nodes, "reason"),
            expect=expect,
            errors=self._values(nodes["error"], "error") if "error" in nodes else (),
            when=self._clause(nodes, "when"),
            unless=self._clause(nodes, "unless"),
            issue=self._text(nodes, "issue"),
            owner=self._text(nodes, "owner"),
            added=added,
        )

    def _text(self, nodes: dict[str, Node], key: str) -> str:
        return self.document.text(nodes[key], key) if key in nodes else ""

    def _clause(self, nodes: dict[str, Node], key: str) -> Clause:
        if key not in nodes:
            return _NO_CLAUSE
        values = {}
        for name, node in self.document.mapping(nodes[key], f"'{key}'", None).items():
            try:
                if self._vocabulary:
                    require_known(name, self._vocabulary.own_facts)
                values[name] = self._values(node, name, functools.partial(self._parse_value, name))
            except ValueError as error:
                self.document.complain(node.key_line, str(error))
        return Clause.of({name: valid for name, valid in values.items() if valid})

    def _values(self, node: Node, name: str, parse: Callable[[str], str] = str) -> tuple[str, ...]:
        if node.value == []:
            self.document.complain(
                node.line, f"{name} is an empty list; give a value, or delete it"
            )
        return self.document.each(node, name, parse)

    def _parse_value(self, name: str, text: str) -> str:
        known = self._vocabulary
        value = parse_value(name, text, known.own_facts if known else {})
        if name == "suite" and known and value not in known.suites:
            known.refuse_a_part(value)
            raise ValueError(f"unknown suite '{text}'; {suggest(text, known.suites)}")
        return value


def _parse_expect(text: str) -> Expect:
    if text.lower() not in _EXPECTS:
        raise ValueError(f"unknown expectation '{text}'; {suggest(text, _EXPECTS)}")
    return _EXPECTS[text.lower()]


def _parse_date(text: str) -> str:
    try:
        return datetime.date.fromisoformat(text[:10]).isoformat()
    except ValueError:
        raise ValueError(f"'{text}' is not a date; write it as YYYY-MM-DD") from None
