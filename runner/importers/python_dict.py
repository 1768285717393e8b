"""TheRock's `skip_tests` and torch-xpu-ops' `skip_dict`. Python is parsed, never executed."""

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Iterator
from pathlib import Path

from runner.importers.items import Item, SourceList, Substrings
from runner.importers.keyword_string import alternatives
from runner.model.ids import file_name
from runner.model.selectors import Selector
from runner.pytorch.fact_values import SYSTEMS
from runner.support.errors import UserError
from runner.support.files import shown
from runner.table.conditions import Clause
from runner.table.loader import parse_selector

_ASSIGNMENT = re.compile(r"^(skip_tests|\w*skip_dict)\b[^=\n]*=", re.MULTILINE)
_FOLDERS = ("distributed", "distributions", "dynamo", "export", "functorch", "inductor", "profiler")
_INTEL_GPUS = ("arc", "bmg", "lnl", "mtl", "ptl", "pvc")


def looks_like_it(text: str) -> bool:
    return bool(_ASSIGNMENT.search(text))


def read(path: Path, text: str, found: SourceList) -> None:
    source = _Source(path, text, found)
    for statement in source.tree.body:
        name, value = _assignment(statement)
        if name == "skip_tests" and value:
            found.format = "TheRock's skip_tests"
            _read_sections(source, value)
        elif name.endswith("skip_dict") and value:
            found.format = "torch-xpu-ops' skip_dict"
            _read_files(source, value)
        elif re.search(r"\bskip_(tests|dict)\b", ast.unparse(statement)):
            found.drop(source.place(statement), "code that changes the list is not run")


def _assignment(statement: ast.stmt) -> tuple[str, ast.expr | None]:
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
        if isinstance(target, ast.Name):
            return target.id, statement.value
    return "", None


def _read_sections(source: "_Source", table: ast.expr) -> None:
    version = re.search(r"pytorch_(\d+\.\d+)", source.path.name)
    source.found.remark(
        "",
        "the old runner ignored the module keys; here they scope each name to that module's files",
    )
    for section, modules in source.pairs(table):
        when = {"torch": [version[1]]} if version else {}
        # A section applies where it is a substring of the system's or the GPU's name.
        if systems := [name for name in SYSTEMS if section.lower() in name]:
            when["os"] = systems
        elif section != "common":
            start = "" if section.lower().startswith("gfx") else "*"
            when["arch"] = [start + re.sub(r"[^\w.+-]", "*", section.lower()) + "*"]
        for module, names in source.pairs(modules):
            source.add_names(names, _files_of(module), Clause.of(when))


def _files_of(module: str) -> tuple[str, ...]:
    if module in _FOLDERS:
        return (f"{module}/*",)
    if "/" in module or module.endswith(".py"):
        return (file_name(module),)
    own = f"test_{module.removeprefix('test_')}*.py"
    return (own, f"{module}/*") if module in ("nn", "autograd", "optim") else (own,)


def _read_files(source: "_Source", table: ast.expr) -> None:
    words = source.path.stem.lower().split("_")
    when = {"platform": ["xpu"]}
    if "win" in words or "windows" in words:
        when["os"] = ["windows"]
    if gpu := next((word for word in words if word in _INTEL_GPUS), None):
        when["arch"] = [gpu]
        source.found.remark(source.name, f"these entries apply to runs with --fact arch={gpu}")
    whole = 0
    for key, names in source.pairs(table):
        if isinstance(names, ast.Constant) and names.value is None:
            whole += 1
        else:
            file = file_name(re.sub(r"^(\.\./)+|^/", "", key))
            source.add_names(names, (file,), Clause.of(when))
    if whole:
        source.found.remark(
            source.name, f"{whole} files are None, so they run whole and need no entry"
        )


class _Source:
    def __init__(self, path: Path, text: str, found: SourceList) -> None:
        self.path, self.name, self.found = path, shown(path), found
        text = re.sub(r"\r\n?", "\n", text)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                self.tree = ast.parse(text)
            tokens = list(tokenize.generate_tokens(io.StringIO(text).readline))
        except (SyntaxError, ValueError, RecursionError, MemoryError, tokenize.TokenError) as error:
            place = f"{self.name}:{getattr(error, 'lineno', None) or 1}"
            why = getattr(error, "msg", "too deeply nested")
            raise UserError(f"{place}: not valid Python ({why}); correct it first") from None
        self._comments = {
            t.start[0]: t.string.lstrip("# \t").strip()
            for t in tokens
            if t.type == tokenize.COMMENT
        }
        self._strings: dict[int, list[tokenize.TokenInfo]] = {}
        for token in tokens:
            if token.type == tokenize.STRING:
                self._strings.setdefault(token.start[0], []).append(token)

    def place(self, node: ast.expr | ast.stmt) -> str:
        return f"{self.name}:{node.lineno}"

    def pairs(self, node: ast.expr) -> Iterator[tuple[str, ast.expr]]:
        if not isinstance(node, ast.Dict):
            self.found.drop(self.place(node), "this is not a plain dict")
            return
        lines: dict[str, int] = {}
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None or (text := _key_text(key)) is None:
                self.found.drop(self.place(key or value), "this key is computed")
                continue
            if text in lines:
                self.found.remark(
                    self.place(key),
                    f"duplicate key '{text}': Python dropped what line {lines[text]} lists, and "
                    "both are imported",
                )
            lines[text] = key.lineno
            yield text, value

    def add_names(self, node: ast.expr, files: tuple[str, ...], when: Clause) -> None:
        elements = node.elts if isinstance(node, ast.List | ast.Tuple | ast.Set) else [node]
        reason, after = "", node.lineno
        for element in elements:
            reason = self._reason_above(after, element.lineno, reason)
            after = element.end_lineno or element.lineno
            beside = self._comments.get(after, "")
            if not (isinstance(element, ast.Constant) and isinstance(element.value, str)):
                self.found.drop(self.place(element), "this is not a plain string")
                continue
            for name in self._unfused(element, element.value):
                self._add(self.place(element), name, files, beside or reason, when)
        self._reason_above(after, node.end_lineno or after, "")

    def _reason_above(self, after: int, line: int, current: str) -> str:
        """The comment above a name, which also covers those below it up to an empty line."""
        texts: list[str] = []
        for number in range(after + 1, line):
            comment = self._comments.get(number)
            if comment is None or re.fullmatch(r"""(["']).*\1,?(\s*#.*)?""", comment):
                if comment:
                    self.found.remark(
                        f"{self.name}:{number}", f"commented out, so left out: {comment}"
                    )
                    texts = []
                current = ""
            elif comment:
                texts.append(comment)
        return " ".join(texts) or current

    def _unfused(self, node: ast.expr, value: str) -> list[str]:
        """Python joins two strings with no comma between them."""
        lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
        tokens = [token for line in lines for token in self._strings.get(line, ())]
        tokens = [
            t
            for t in tokens
            if (t.start[0], len(t.line[: t.start[1]].encode())) >= (node.lineno, node.col_offset)
        ]
        names: list[str] = []
        for token in tokens:
            if "".join(names) == value:
                break
            piece = ast.literal_eval(token.string)
            is_new = not names or (re.match(r"_?[Tt]est", piece) and not names[-1].endswith(" "))
            names[-1:] = [*names[-1:], piece] if is_new else [names[-1] + piece]
        if len(names) > 1:
            message = (
                f"a missing comma fused {' and '.join(names)}, so none was skipped; each is "
                "imported"
            )
            self.found.remark(self.place(node), message)
        return names or [value]

    def _add(
        self, place: str, name: str, files: tuple[str, ...], reason: str, when: Clause
    ) -> None:
        name = name.strip().lstrip(":")
        targets: list[Selector | Substrings]
        try:
            if named := re.fullmatch(r"([\w/.-]+\.py)(?:::(.*))?", name):
                file = files[0] if files[0].endswith(named[1]) else named[1]
                targets = [parse_selector(f"{file}::{named[2]}" if named[2] else file)]
            elif "[" in name and not re.search(r" (and|or) ", name):
                targets = [Substrings(tuple(name.split("::")), files)]
            else:
                targets = [Substrings(words, files) for words in alternatives(name)]
        except ValueError as error:
            self.found.drop(place, f"'{name}': {error}")
            return
        for target in targets:
            self.found.items.append(
                Item(place, target, reason or f"Imported from {self.path.name}", (when,))
            )


def _key_text(key: ast.expr) -> str | None:
    """A key, or the end of one like `f"{PYTORCH_TEST_DIR}/test_nn.py"`."""
    if isinstance(key, ast.JoinedStr) and 0 < len(key.values) <= 2:
        key = key.values[-1]
    return key.value if isinstance(key, ast.Constant) and isinstance(key.value, str) else None
