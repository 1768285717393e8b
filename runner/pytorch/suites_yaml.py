"""`suites.yaml`, which changes the built-in suites and adds others."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from runner.model.facts import FACT_NAMES, OwnFacts
from runner.model.ids import file_name
from runner.pytorch.fact_values import parse_word
from runner.pytorch.suite_parts import is_part, read_parts, refuse_choices_of_a_part
from runner.pytorch.suites import BUILT_IN, CHECKOUT, Phase, Suite
from runner.pytorch.switches import NEVER_SET
from runner.support import shell
from runner.support.document import Diagnostic, Document, yaml_files
from runner.support.errors import UserError, suggest
from runner.support.files import read_text, shown
from runner.support.text import parse_duration, parse_whole_number
from runner.support.yaml_tree import Node

VERSION = 1
# What a suite must not pass, because it would choose tests or hide output behind torchgate's back.
_OWN_FLAGS = (
    *("-i", "--include", "-x", "--exclude", "-k", "--pytest-k-expr", "--shard", "--dry-run"),
    *("--enable-td", "--enable-timeout", "--pipe-logs", "--pytest-xdist-workers"),
    *("--collect-only", "--co", "--setup-only", "--setup-plan", "--force-reruns", "-n"),
)
_NAME = re.compile(r"[a-z][a-z0-9_-]*")
_RESERVED_NAMES = ("check", "probe", "repro", "logs", "junit")
_SINGLE_VALUES: dict[str, Callable[[str], object]] = {
    "description": str,
    "timeout": parse_duration,
    "import_timeout": parse_duration,
    "shards": parse_whole_number,
    "runner": str,
    "platform": lambda text: parse_word("platform", text),
    "devices": parse_whole_number,
    "workers_per_device": parse_whole_number,
    "split": lambda text: _parse_switch(text),
    "record_kernels": lambda text: _parse_switch(text),
    "max_recovered": lambda text: parse_whole_number(text, 0, 1_000_000),
}
_DEFAULT_KEYS = (
    "files",
    "exclude",
    "flags",
    "pytest_flags",
    "env",
    "health_check",
    *_SINGLE_VALUES,
)
SUITE_KEYS = (*_DEFAULT_KEYS, "root", "part_of", "select", "ops", "dtypes")


@dataclass(frozen=True)
class SuitesFile:
    suites: Mapping[str, Suite] = field(default_factory=lambda: {s.name: s for s in BUILT_IN})
    decorators: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Further skip decorators, by platform."""
    facts: OwnFacts = field(default_factory=dict)
    parts: Mapping[str, Suite] = field(default_factory=dict)
    """The suites with `part_of`. They are not among `suites`, as they add no test to those."""

    @property
    def gates(self) -> dict[str, Suite]:
        """All that `run` and `plan` can be given: the whole suites, and the parts."""
        return {**self.suites, **self.parts}

    @property
    def roots(self) -> list[Path]:
        return [suite.root for suite in self.suites.values() if suite.root]

    def suite(self, name: str) -> Suite:
        suite = self.gate(name)
        if suite.part.name:
            remedy = f"name {suite.name} instead"
            raise UserError(f"'{name}' is a part, which only `run` and `plan` take; {remedy}")
        return suite

    def gate(self, name: str) -> Suite:
        if name not in self.gates:
            raise UserError(f"unknown suite '{name}'; {suggest(name, self.gates)}")
        return self.gates[name]


def is_suites_file(path: Path) -> bool:
    return path.stem.lower() == "suites"


def load_suites(folder: Path) -> SuitesFile:
    config, problems = read_suites(folder)
    if problems:
        raise UserError("\n".join(map(str, problems)))
    return config


def read_suites(folder: Path) -> tuple[SuitesFile, list[Diagnostic]]:
    """What the table's folder says of suites, and all that is wrong with it."""
    document = _open(folder)
    if document is None:
        return SuitesFile(), []
    top = document.top(("defaults", "suites", "decorators", "facts"), VERSION)
    sections = {key: document.mapping(top[key], key, None) for key in top.keys() - {"version"}}
    defaults = {}
    if "defaults" in top:
        defaults = document.mapping(top["defaults"], "defaults", _DEFAULT_KEYS)
    nodes_of_suites, nodes_of_parts = {}, {}
    for name, node in sections.get("suites", {}).items():
        _check_name(document, name, node)
        if is_part(node):
            nodes_of_parts[name] = node
        else:
            nodes_of_suites[name] = node
    suites = _all_suites(document, nodes_of_suites, defaults, folder)
    parts = read_parts(document, nodes_of_parts, suites)
    decorators = {}
    for platform, node in sections.get("decorators", {}).items():
        decorators[platform.lower()] = document.each(node, "a decorator", str)
    facts = {}
    for name, node in sections.get("facts", {}).items():
        facts[name] = _own_fact(document, name, node)
    return SuitesFile(suites, decorators, facts, parts), sorted(set(document.problems))


def _open(folder: Path) -> Document | None:
    """The suites file, which belongs at the top of the folder. Any other one is a problem."""
    paths = sorted(filter(is_suites_file, yaml_files(folder)), key=lambda path: len(path.parts))
    if not paths:
        return None
    document = Document(shown(paths[0]), read_text(paths[0]).text)
    misplaced = paths[1:] if paths[0].parent == folder else paths
    message = f"only one suites file is read; move all suites to {shown(folder / 'suites.yaml')}"
    document.problems += [Diagnostic(shown(path), 1, message) for path in misplaced]
    return document


def _all_suites(
    document: Document, given: dict[str, Node], defaults: dict[str, Node], folder: Path
) -> dict[str, Suite]:
    """The built-in suites and the new ones, each changed by `defaults` and then by its own keys."""
    suites = dict(SuitesFile().suites)
    for name, node in given.items():
        keys = node.value if isinstance(node.value, dict) else {}
        is_redefined = "root" in keys or (name == "multigpu" and "files" in keys)
        if name not in suites or is_redefined:
            suites[name] = _new_suite(document, name, node, folder)
    for name, suite in suites.items():
        own = document.mapping(given[name], "a suite", SUITE_KEYS) if name in given else {}
        refuse_choices_of_a_part(document, own)
        suites[name] = _changed(document, _changed(document, suite, defaults), own)
    return suites


def _own_fact(document: Document, name: str, node: Node) -> tuple[str, ...]:
    if not _NAME.fullmatch(name) or name in (*FACT_NAMES, "own"):
        message = f"a fact cannot be named '{name}'; use another, of a-z, 0-9, _ and -"
        document.complain(node.key_line, message)
    if node.value == []:
        document.complain(node.line, f"the fact '{name}' has no values; list them, like [a, b]")
    return document.each(node, name, functools.partial(parse_word, name))


def _check_name(document: Document, name: str, node: Node) -> None:
    if not _NAME.fullmatch(name) or name in _RESERVED_NAMES:
        message = f"a suite cannot be named '{name}'; use another, of a-z, 0-9, _ and -"
        document.complain(node.key_line, message)


def _new_suite(document: Document, name: str, node: Node, folder: Path) -> Suite:
    suite = Suite(name, "Defined in suites.yaml.", (Phase(()),))
    fields = document.mapping(node, "a suite", None)
    if "root" in fields:
        if "flags" in fields:
            message = "flags are for run_test.py, which a root does not use; give pytest_flags"
            document.complain(fields["flags"].key_line, message)
        root = Path(document.text(fields["root"], "root")).expanduser()
        root = root if root.is_relative_to(CHECKOUT) else (folder / root).resolve()
        return dataclasses.replace(suite, root=root, phases=(Phase(("*",)),))
    if isinstance(node.value, dict) and "files" not in fields:
        hint = suggest(name, SuitesFile().suites)
        document.complain(
            node.key_line, f"the new suite '{name}' needs 'files', 'root' or 'part_of'; or {hint}"
        )
    return suite


def _changed(document: Document, suite: Suite, fields: dict[str, Node]) -> Suite:
    """The suite with some keys applied. Exclusions, flags and variables add to what it has."""

    def listed(key: str, parse: Callable[[str], Any]) -> tuple[Any, ...]:
        return document.each(fields[key], key, parse) if key in fields else ()

    def words(key: str, split: Callable[[str], tuple[str, ...]]) -> tuple[str, ...]:
        return tuple(itertools.chain.from_iterable(listed(key, split)))

    changes: dict[str, Any] = {}
    for key, parse in _SINGLE_VALUES.items():
        if key in fields and (value := document.parsed(fields[key], key, parse)) is not None:
            changes[key] = value
    phases = suite.phases
    if "files" in fields:
        only = phases[0] if len(phases) == 1 else Phase(())
        phases = (Phase(listed("files", file_name), only.exclude, only.flags),)
        changes["sample_files"] = ()
    exclude, flags = listed("exclude", file_name), words("flags", _parse_flags)
    changes["phases"] = tuple(
        dataclasses.replace(phase, exclude=phase.exclude + exclude, flags=phase.flags + flags)
        for phase in phases
    )
    changes["pytest_flags"] = suite.pytest_flags + words("pytest_flags", _parse_flags)
    if "env" in fields:
        changes["env"] = {**suite.env, **_variables(document, fields["env"])}
    if command := listed("health_check", str):
        is_list = isinstance(fields["health_check"].value, list)
        changes["health_check"] = command if is_list else words("health_check", _words)
    return dataclasses.replace(suite, **changes)


def _parse_switch(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError(f"'{text}' is neither true nor false; write one of the two")
    return text.lower() == "true"


def _words(text: str) -> tuple[str, ...]:
    try:
        return tuple(shell.split(text))
    except ValueError:
        raise ValueError(f"'{text}' has an open quote; close it") from None


def _parse_flags(text: str) -> tuple[str, ...]:
    words = _words(text) if text.startswith("-") else (text,)
    for word in words:
        if word.partition("=")[0] in _OWN_FLAGS:
            raise ValueError(f"torchgate does the job of {word} itself; delete it")
    return words


def _variables(document: Document, node: Node) -> dict[str, str]:
    variables = {}
    for name, value in document.mapping(node, "env", None).items():
        if name in NEVER_SET or not re.fullmatch(r"\w+", name):
            document.complain(value.key_line, f"a suite cannot set {name}; delete it")
        variables[name] = "" if value.value == "" else document.text(value, name)
    return variables
