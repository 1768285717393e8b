"""Finding the tests outside `distributed/` that need several devices, by reading their source.

Upstream has no marker for them. Each skips itself, with one of a few idioms. A file also runs the
test classes that it imports from other files, so the search follows imports.
"""

import ast
import functools
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from runner.model.ids import is_distributed
from runner.model.selectors import Selector
from runner.pytorch.checkout import Checkout
from runner.support.files import text_if_any

T = TypeVar("T")

# Upstream's multigpu job runs these whole.
_WHOLE_FILES = ("test_cuda_multigpu.py", "test_cuda_primary_ctx.py")
_ASKS_FOR_DEVICES = re.compile(
    r"multi_?(?:gpu|xpu|npu|accelerator)|devicecountatleast|skip_if_lt_x_gpu"
    r"|device_count\(\)\s*(?:(?:<|>=|[=!]=)\s*[2-9]|(?:>|<=|==)\s*1)"
)
_IMPORT = re.compile(r"^ *(?:from +([\w.]+) +)?import +(\([^)]*\)|.*)", re.MULTILINE)
_EVERYTHING = "*"


class _Name(NamedTuple):
    """A name at the top level of a module, or `_EVERYTHING` for the whole module."""

    module: Path
    name: str


@functools.cache
def multi_device_tests(checkout: Checkout) -> list[Selector]:
    """Selectors for those tests, under the files that launch them. They may match a few more."""
    sources = _Sources(checkout.tests)
    selectors = {Selector(file, name="*") for file in _WHOLE_FILES if file in checkout.files}
    for file in checkout.files:
        if is_distributed(file):
            continue
        for test in sources.tests_of(checkout.path_of(file)):
            # PyTorch appends the device, the dtype and any parameters to a test's name.
            selectors |= {Selector(file, name=test), Selector(file, name=f"{test}_*")}
    return sorted(selectors)


class _Sources:
    """The modules of a test folder. Parsing is slow, so only those that matter are parsed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._imports = functools.cache(self._read_imports)
        self._asks = functools.cache(lambda path: _asks_for_devices(text_if_any(path)))
        self._module = functools.cache(_Module)

    def tests_of(self, path: Path) -> set[str]:
        """The names of the multi-device tests that a file defines or imports."""
        tests: set[str] = set()
        for module, name in _reachable(_Name(path, _EVERYTHING), self._parts_of):
            if self._asks(module):
                tests.update(self._module(module).tests(name))
        return tests

    def _parts_of(self, whole: _Name) -> Iterator[_Name]:
        """Where the tests under a name may come from: its bases, or what it was imported as."""
        path, name = whole
        if not any(map(self._asks, _reachable(path, self._imported_modules))):
            return
        if name != _EVERYTHING:
            yield from (_Name(path, other) for other in self._module(path).made_from(name))
        for alias, source in self._imports(path):
            if source.name != _EVERYTHING and name in (alias, _EVERYTHING):
                yield source
            elif alias == _EVERYTHING:  # `from module import *`
                yield _Name(source.module, name)
            elif name in (alias, _EVERYTHING):  # `import module`, and later `module.Class`
                used = re.findall(rf"\b{re.escape(alias)}\.(\w+)", text_if_any(path))
                yield from (_Name(source.module, attribute) for attribute in used)

    def _imported_modules(self, path: Path) -> list[Path]:
        return [source.module for _, source in self._imports(path)]

    def _read_imports(self, path: Path) -> list[tuple[str, _Name]]:
        """What a module imports from this folder, each with the name that it has in the module."""
        imports = []
        for package, names in _IMPORT.findall(text_if_any(path)):
            listed = re.findall(r"([\w.*]+)(?: +as +(\w+))?", re.sub(r"#.*", "", names))
            parent = self._find(path, package)
            for name, alias in listed:
                if parent:
                    imports.append((alias or name, _Name(parent, name)))
                elif module := self._find(path, f"{package}.{name}"):
                    imports.append((alias or name, _Name(module, _EVERYTHING)))
        return imports

    def _find(self, importer: Path, dotted: str) -> Path | None:
        name = dotted.strip(".").replace(".", "/") + ".py"
        folders = () if dotted.startswith("torch.") else (importer.parent, self._folder)
        return next((folder / name for folder in folders if (folder / name).is_file()), None)


class _Module:
    """The classes of one module: which tests of each ask for devices, and what each is made of."""

    def __init__(self, path: Path) -> None:
        source = text_if_any(path)
        self._lines = source.split("\n")
        self._tests: dict[str, list[str]] = {}
        self._made_from: dict[str, set[str]] = {}
        try:
            self._read(ast.parse(source))
        # The file is for a newer Python than torchgate's, so all of its tests run.
        except SyntaxError:
            self._tests[_EVERYTHING] = ["test*"]

    def tests(self, name: str) -> list[str]:
        owners = self._tests if name == _EVERYTHING else (name, _EVERYTHING)
        tests = []
        for owner in owners:
            tests += self._tests.get(owner, [])
        return tests

    def made_from(self, name: str) -> set[str]:
        return self._made_from.get(name, set())

    def _read(self, scope: ast.AST) -> None:
        for node in ast.iter_child_nodes(scope):
            match node:
                case ast.ClassDef():
                    self._tests.setdefault(node.name, []).extend(self._tests_in(node))
                    self._link(node.name, *node.bases)
                case ast.FunctionDef() if node.name.startswith("test") and self._asks(node):
                    self._tests[node.name] = [node.name]
                case ast.Assign(targets=[ast.Name(name)]):  # `Dynamic = make_dynamic(Template)`
                    self._link(name, node.value)
                case ast.Expr(ast.Call(args=[template, ast.Name(name), *_])):
                    self._link(name, template)  # `copy_tests(Template, GPUTests)`
                case ast.If() | ast.Try() | ast.With():
                    self._read(node)
                case _:
                    pass

    def _link(self, name: str, *sources: ast.expr) -> None:
        """Note that `name` is made from each name that these expressions mention."""
        made_from = self._made_from.setdefault(name, set())
        for source in sources:
            made_from.update(node.id for node in ast.walk(source) if isinstance(node, ast.Name))

    def _tests_in(self, cls: ast.ClassDef) -> list[str]:
        """The tests that ask for devices. If the class's heading or `setUp` asks, all of them."""
        methods = [node for node in ast.walk(cls) if isinstance(node, ast.FunctionDef)]
        asking = [method.name for method in methods if self._asks(method)]
        if self._asks(cls) or "setUp" in asking:
            asking = [method.name for method in methods]
        return [name for name in asking if name.startswith("test")]

    def _asks(self, node: ast.ClassDef | ast.FunctionDef) -> bool:
        first_line = min(part.lineno for part in (node, *node.decorator_list))
        last_line = node.lineno if isinstance(node, ast.ClassDef) else node.end_lineno
        return _asks_for_devices("\n".join(self._lines[first_line - 1 : last_line]))


def _asks_for_devices(source: str) -> bool:
    return bool(_ASKS_FOR_DEVICES.search(source.lower()))


def _reachable(start: T, neighbours: Callable[[T], Iterable[T]]) -> set[T]:
    reached, waiting = {start}, [start]
    while waiting:
        new = set(neighbours(waiting.pop())) - reached
        reached |= new
        waiting += new
    return reached
