"""Which files a suite has in a tree, and which of them the user names."""

import dataclasses
from collections.abc import Iterable, Sequence

from runner.model.ids import file_name
from runner.model.runs import SuitePart
from runner.model.selectors import glob
from runner.pytorch.checkout import Checkout
from runner.pytorch.multi_device import multi_device_tests
from runner.pytorch.suites import BUILT_IN, Suite
from runner.pytorch.tree import TestTree
from runner.support import program
from runner.support.errors import UserError, closest
from runner.support.files import shown

SuiteTrees = Sequence[tuple[Suite, TestTree]]

_JIT_EXECUTOR_FILES = ("test_jit_fuser_legacy.py", "test_jit_legacy.py", "test_jit_profiling.py")
_NEED_A_FLAG = {"onnx": "onnx/*", "mps": "test_mps.py", "xpu": "test_xpu.py"}


def resolve_files(
    option: str, names: Sequence[str], suites: SuiteTrees, defined: Iterable[Suite] = BUILT_IN
) -> list[str]:
    """The files that `--include` or `--exclude` names. Each must belong in one of `suites`.

    `defined` are all the suites that an error may point to.
    """
    if not names:
        return []
    trees = list(dict.fromkeys(tree for _, tree in suites))
    launched = []
    for tree in trees:
        launched += tree.files
    files: set[str] = set()
    for name in names:
        matches = [file for file in launched if glob(file_name(name), file)]
        if not matches:
            remedy = _remedy(name, launched, trees)
            launcher = trees[0].program
            raise UserError(f"{option} {name}: {launcher} does not launch such a file; {remedy}")
        has_a_place = any(any(map(suite.phase_for, matches)) for suite, _ in suites)
        if option == "--include" and not has_a_place:
            chosen = " or ".join(dict.fromkeys(suite.own_name for suite, _ in suites))
            remedy = _where_to_run(name, matches, defined)
            raise UserError(f"--include {name} is not in the suite {chosen}; {remedy}")
        files.update(matches)
    return sorted(files)


def _where_to_run(name: str, files: Sequence[str], defined: Iterable[Suite]) -> str:
    for suite in defined:
        if not suite.root and any(map(suite.is_home_of, files)):
            return f"run it with: {program.command('run', suite.name, '--include', name)}"
    return f"no suite has it, so add one to suites.yaml, as in {_suite_text('extra', name)}"


def how_to_launch(excluded: Iterable[str]) -> str:
    """What to write for files that run_test.py leaves out for want of a flag, if there are any."""
    for file in excluded:
        for name, pattern in _NEED_A_FLAG.items():
            if glob(pattern, file):
                suite = _suite_text(name, pattern, f"--{name}")
                return f"{pattern} needs --{name}, so add a suite to suites.yaml, as in {suite}"
    return ""


def _suite_text(name: str, pattern: str, flag: str = "") -> str:
    flags = f", flags: {flag}" if flag else ""
    return f'`suites: {{{name}: {{files: "{pattern}"{flags}}}}}`'


def share_of(suite: Suite, include: Sequence[str], suites: SuiteTrees) -> list[str]:
    """The files of `--include` that one suite runs, of several that are run together.

    A suite takes a file that is not its own only if none of the others has that file.
    """
    tree = next(tree for other, tree in suites if other is suite)
    possible = [file for file in include if file in tree.files and suite.phase_for(file)]
    of_some_suite: set[str] = set()
    for other, other_tree in suites:
        if other_tree == tree:
            of_some_suite.update(other.files_in(possible))
    own = suite.files_in(possible)
    return [file for file in possible if file in own or file not in of_some_suite]


def _remedy(name: str, launched: list[str], trees: list[TestTree]) -> str:
    if "::" in name:
        return "give only the file here, and the test with -k"
    if any(tree.path_of(file_name(name)).is_file() for tree in trees):
        return "name the file that imports it, such as test_jit for the files under jit/"
    meant = closest(file_name(name), launched, cutoff=0.75)
    return f"did you mean {meant}?" if meant else f"give a path under {shown(trees[0].tests)}/"


def suite_files(tree: TestTree, suite: Suite, include: Sequence[str], *, short: bool) -> list[str]:
    """The suite's files before sharding. `short` asks for the sample's few."""
    if include:
        files = [file for file in include if file in tree.files and suite.phase_for(file)]
    elif short and suite.sample_files:
        files = [file for file in tree.files if file in suite.sample_files]
        files = [file for file in files if not suite.excludes(file)]
    else:
        files = _regular_files(tree, suite)
    if suite.multi_device_only and isinstance(tree, Checkout):
        with_tests = {selector.file for selector in multi_device_tests(tree)}
        files = [file for file in files if file in with_tests]
    if not files:
        where = "among those of --include" if include else f"in {shown(tree.tests)}"
        remedy = "correct its root or its files" if suite.root else "name a file of this suite"
        raise UserError(f"suite '{suite.own_name}' has no file {where}; {remedy}")
    return files


def _regular_files(tree: TestTree, suite: Suite) -> list[str]:
    """The files that the suite runs when no option narrows it."""
    require_every_pattern(tree, suite)
    files = suite.files_in(tree.files)
    return [file for file in files if not _is_left_out_upstream(tree, suite, file)]


def _is_left_out_upstream(tree: TestTree, suite: Suite, file: str) -> bool:
    """Upstream's jobs pass `--exclude-jit-executor` for as long as run_test.py has that flag, which
    is until after 2.13."""
    if file not in _JIT_EXECUTOR_FILES or not isinstance(tree, Checkout):
        return False
    phase = suite.phase_for(file)
    return bool(phase and phase.without_jit_executors) and "--exclude-jit-executor" in tree.flags


def require_every_pattern(tree: TestTree, suite: Suite) -> None:
    """Refuse a pattern that matches no file, since a misspelt file would drop out unseen.

    The built-in patterns are exempt, because they span several versions of PyTorch.
    """
    for pattern in suite.patterns:
        is_built_in = any(pattern in other.patterns for other in BUILT_IN)
        is_optional = pattern == "*" or (is_built_in and not suite.root)
        if not is_optional and not any(glob(pattern, file) for file in tree.files):
            meant = closest(pattern, tree.files, cutoff=0.75)
            raise UserError(
                f"suite '{suite.name}' names {pattern}, which {tree.program} does not launch; "
                + (f"did you mean {meant}?" if meant else "correct suites.yaml")
            )
    _require_every_pattern_of_part(tree, suite)


def _require_every_pattern_of_part(tree: TestTree, suite: Suite) -> None:
    of_parent = dataclasses.replace(suite, part=SuitePart()).files_in(tree.files)
    for pattern in suite.part.files:
        if not any(glob(pattern, file) for file in of_parent):
            meant = closest(pattern, of_parent, cutoff=0.75)
            raise UserError(
                f"suite '{suite.own_name}' names {pattern}, which is no file of {suite.name}; "
                + (f"did you mean {meant}?" if meant else "correct suites.yaml")
            )
