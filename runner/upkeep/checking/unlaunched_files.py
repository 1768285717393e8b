"""The lines of a table about files that `run_test.py` never launches."""

import functools
from collections.abc import Iterator, Sequence

from runner.judge.run_groups import by_suite
from runner.model.coverage import Coverage
from runner.model.runs import Run, RunKind
from runner.model.selectors import glob
from runner.pytorch.tree import TestTree
from runner.support.document import Diagnostic
from runner.support.errors import closest
from runner.table.model import Rule


def never_launched(
    rules: Sequence[Rule], runs: Sequence[Run], trees: Sequence[TestTree]
) -> Iterator[Diagnostic]:
    """A warning for each such line, if the trees or else the runs show all files that it does."""
    launched: list[str] = []
    for tree in trees:
        launched += tree.files
    launched = launched or _files_of_whole_suites(runs)
    if not launched:
        return
    remedy_for = functools.cache(lambda pattern: _remedy(pattern, launched, trees))
    for rule in rules:
        if remedy := remedy_for(rule.selector.file):
            yield rule.diagnostic(f"run_test.py never launches {rule.selector.file}; {remedy}")


def _remedy(pattern: str, launched: Sequence[str], trees: Sequence[TestTree]) -> str:
    """What to do about a line with this file pattern. Empty if it names a launched file."""
    if any(glob(pattern, file) for file in launched):
        return ""
    if "/" in pattern and any(tree.path_of(pattern).is_file() for tree in trees):
        importer = f"test_{pattern.partition('/')[0]}.py"  # `test_jit.py` imports `jit/*`.
        if importer in launched:
            return f"its tests run under {importer}, so name that file"
    if meant := closest(pattern, launched, cutoff=0.8):
        return f"did you mean {meant}?"
    return "name the file that imports it, or delete this line"


def _files_of_whole_suites(runs: Sequence[Run]) -> list[str]:
    """All files that run_test.py launches, if the runs hold `default` and `distributed` whole."""
    suites = set()
    files = {"test_quantization.py"}  # `default` runs it only on request.
    for group in by_suite(runs):
        gates = [run for run in group if run.info.kind is RunKind.GATE]
        if gates and Coverage.of(group).is_whole:
            for run in gates:
                suites.add(run.info.suite)
                files.update(run.info.files)
    return sorted(files) if {"default", "distributed"} <= suites else []
