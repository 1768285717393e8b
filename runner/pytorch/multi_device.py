"""Finding the tests outside `distributed/` that need several devices, by reading their source.

Upstream has no marker for them. Each skips itself, with one of a few idioms.
"""

import ast
import functools
import re
from collections.abc import Iterator

from runner.model.ids import is_distributed
from runner.model.selectors import Selector
from runner.pytorch.checkout import Checkout
from runner.support.files import text_if_any

# Upstream's multigpu job runs these whole.
_WHOLE_FILES = ("test_cuda_multigpu.py", "test_cuda_primary_ctx.py")
_ASKS_FOR_DEVICES = re.compile(
    r"multi_?(?:gpu|xpu|npu|accelerator)|devicecountatleast|skip_if_lt_x_gpu"
    r"|device_count\(\)\s*(?:(?:<|>=|[=!]=)\s*[2-9]|(?:>|<=|==)\s*1)"
)


@functools.cache
def multi_device_tests(checkout: Checkout) -> list[Selector]:
    """Selectors for those tests, under the files that launch them. They may match a few more."""
    found = {Selector(file, name="*") for file in _WHOLE_FILES}
    for path in checkout.tests.rglob("test_*.py"):
        name = path.relative_to(checkout.tests).as_posix()
        if not is_distributed(name):
            # What run_test.py does not launch under jit/ is imported by test_jit.py, and so on.
            file = name if name in checkout.files else f"test_{name.partition('/')[0]}.py"
            for test in _tests_in(text_if_any(path)):
                found |= {Selector(file, name=test), Selector(file, name=f"{test}_*")}
    return sorted(selector for selector in found if selector.file in checkout.files)


def _tests_in(source: str) -> Iterator[str]:
    """The names of the tests that ask for devices, or whose class does outside its tests."""
    lines = source.lower().split("\n")
    if not _ASKS_FOR_DEVICES.search("\n".join(lines)):
        return

    def asks(node: ast.ClassDef | ast.FunctionDef, last_line: int | None) -> bool:
        first_line = min(part.lineno for part in (node, *node.decorator_list))
        return bool(_ASKS_FOR_DEVICES.search("\n".join(lines[first_line - 1 : last_line])))

    def search(scope: ast.AST) -> Iterator[str]:
        children = list(ast.iter_child_nodes(scope))
        functions = [child for child in children if isinstance(child, ast.FunctionDef)]
        asking = [function.name for function in functions if asks(function, function.end_lineno)]
        if isinstance(scope, ast.ClassDef) and (asks(scope, scope.lineno) or "setUp" in asking):
            asking = [function.name for function in functions]
        yield from (name for name in asking if name.startswith("test"))
        for child in children:
            if isinstance(child, ast.ClassDef | ast.If):
                yield from search(child)

    try:
        yield from search(ast.parse(source))
    except SyntaxError:  # it is for a newer Python than ours, so all of it is to be run
        yield "test*"
