"""Skip decorators in PyTorch's source: finding them, and the source without them."""

import ast
import difflib
import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from runner import plugin
from runner.pytorch.target import Target

INTERNAL = "torch/testing/_internal"

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_IMPORT = re.compile(r"^[ \t]*(?:from|import)[ \t][^\n(]*(?:\([^)]*\))?", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class SourceFile:
    name: str
    """Its path in a PyTorch checkout, such as `test/test_nn.py`."""
    text: str

    @property
    def lines(self) -> list[str]:
        return re.findall(r"[^\n]*\n|[^\n]+", self.text)


@dataclass(frozen=True)
class Site:
    """One use of a skip decorator."""

    source: SourceFile
    decorator: str
    lines: range
    top_line: int
    """The first line of all the decorators on this definition."""
    owner: tuple[str, ...]
    """The classes and functions around the decorator, and last the one that it decorates."""

    @property
    def place(self) -> str:
        return f"{self.source.name}:{self.lines.start}"

    @property
    def test(self) -> str:
        return ".".join(self.owner)


def read_sources(target: Target) -> list[SourceFile]:
    internal = Path(target.torch.location, "testing", "_internal")
    sources = []
    for prefix, root in (("test", target.checkout.tests), (INTERNAL, internal)):
        for path in sorted(root.rglob("*.py")):
            if path.is_file():
                name = f"{prefix}/{path.relative_to(root).as_posix()}"
                sources.append(SourceFile(name, path.read_bytes().decode(errors="replace")))
    return sources


def find_sites(sources: Sequence[SourceFile], names: Collection[str]) -> list[Site]:
    mentions = re.compile(rf"@[\w.]*(?:{'|'.join(map(re.escape, names))})\b")
    sites: list[Site] = []
    for source in sources:
        if mentions.search(source.text):
            sites += _sites_under(_parse(source), source, names, ())
    return sites


def _parse(source: SourceFile) -> ast.Module:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source.text)
    except (SyntaxError, ValueError):  # The file is written for a newer Python than ours.
        return ast.Module([], [])


def _sites_under(
    node: ast.AST, source: SourceFile, names: Collection[str], owner: tuple[str, ...]
) -> Iterator[Site]:
    if isinstance(node, _Definition):
        owner = (*owner, node.name)
        for decorator in node.decorator_list:
            callee = decorator.func if isinstance(decorator, ast.Call) else decorator
            if (name := ast.unparse(callee).rpartition(".")[2]) in names:
                lines = range(decorator.lineno, (decorator.end_lineno or decorator.lineno) + 1)
                yield Site(source, name, lines, node.decorator_list[0].lineno, owner)
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _sites_under(child, source, names, owner)


class Users:
    """Which test files can have tests that stand under a decorator."""

    def __init__(self, sources: Sequence[SourceFile], launched: Collection[str]) -> None:
        self._launched = set(launched)
        self._importers: dict[str, list[SourceFile]] = {}
        """For each word, the files that have it in an import statement."""
        self._known: dict[tuple[SourceFile, str], set[str]] = {}
        for source in sources:
            for word in set(re.findall(r"\w+", " ".join(_IMPORT.findall(source.text)))):
                self._importers.setdefault(word, []).append(source)

    def of(self, site: Site) -> set[str]:
        key = (site.source, site.owner[0])
        if key not in self._known:
            reached: set[SourceFile] = set()
            self._follow(site.source, {site.owner[0]}, reached)
            files = {source.name.removeprefix("test/") for source in reached}
            self._known[key] = files & self._launched
        return self._known[key]

    def _follow(self, source: SourceFile, names: set[str], reached: set[SourceFile]) -> None:
        """Go on to each file that imports this one and uses `names`, or what builds on them."""
        reached.add(source)
        module = Path(source.name).stem
        importers = [other for other in self._importers.get(module, ()) if other not in reached]
        if not importers:
            return
        names = _built_on(source, names)
        uses = re.compile(rf"\b(?:{'|'.join(names)})\b|{module} import \*")
        for other in importers:
            if other not in reached and uses.search(other.text):
                self._follow(other, names, reached)


def _built_on(source: SourceFile, names: set[str]) -> set[str]:
    """`names`, and the file's own classes and variables whose definitions mention one of them."""
    names = set(names)
    for statement in re.split(r"\n(?=class |\w+ = |def )", source.text):
        defined = re.match(r"class (\w+)|(\w+) = ", statement)
        if defined and not names.isdisjoint(re.findall(r"\w+", statement)):
            names.add(defined[1] or defined[2])
    return names


def marked(source: SourceFile, sites: dict[int, Site]) -> str:
    """The source with an outermost, numbered mark in place of each skip decorator."""
    lines = source.lines
    by_definition: dict[int, list[int]] = {}
    for number, site in sites.items():
        if site.source is source:
            by_definition.setdefault(site.top_line, []).append(number)
    for top, numbers in by_definition.items():
        gone = _lines_of(sites[number] for number in numbers)
        indent = lines[top - 1].partition("@")[0]
        module = f'__import__("{plugin.PACKAGE}.plugin.skip_marks", fromlist=["mark"])'
        mark = f"{indent}@{module}.mark(*{numbers})\n"
        kept = [lines[line - 1] for line in range(top, max(gone)) if line not in gone]
        # Blank lines keep the numbers of all later lines as they were.
        lines[top - 1 : max(gone)] = [mark, *kept, *["\n"] * (len(gone) - 1)]
    return "".join(lines)


def patch(sites: Sequence[Site]) -> str:
    """A diff for `git apply` that deletes these decorators."""
    pieces = []
    for source in dict.fromkeys(site.source for site in sites):
        gone = _lines_of(site for site in sites if site.source is source)
        before = source.lines
        after = [line for number, line in enumerate(before, 1) if number not in gone]
        for line in difflib.unified_diff(before, after, f"a/{source.name}", f"b/{source.name}"):
            pieces.append(line)
            if not line.endswith("\n"):
                pieces.append("\n\\ No newline at end of file\n")
    return "".join(pieces)


def _lines_of(sites: Iterable[Site]) -> set[int]:
    return set().union(*(site.lines for site in sites))
