"""torch-xpu-ops' `skip_dict = {file: None | (name, ...)}`, whose keys are also the files to run."""

import ast
import functools
import posixpath
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

import yaml

from runner.importers.items import Pattern, SourceList
from runner.importers.keyword_string import substrings
from runner.importers.python_source import PythonSource
from runner.model.ids import file_name
from runner.model.selectors import Selector
from runner.pytorch.roots import under_root
from runner.table.conditions import Clause

VARIABLES = r"\w*skip_dict"
OWN_TESTS = Path("{pytorch}/third_party/torch-xpu-ops/test/xpu")

_WITH_SLOW = "PYTORCH_TEST_WITH_SLOW"  # torch-xpu-ops always runs the slow tests too.
_INTEL_GPUS = ("arc", "bmg", "lnl", "mtl", "ptl", "pvc")


def read(source: PythonSource) -> None:
    source.skip_list.format = "torch-xpu-ops' skip_dict"
    when, folder = _condition(source), _folder(source.path, source.skip_list)
    own: list[str] = []
    upstream: list[str] = []
    is_list_of_files = source.path.stem.endswith("common")
    for _, table in source.values(VARIABLES):
        for key, names in source.pairs(table):
            if not re.fullmatch(r"[\w./\\-]+\.py", key):
                source.drop(names, f"the key '{key}' is not the path of a test file")
                continue
            path = posixpath.normpath(posixpath.join(folder, key.replace("\\", "/")))
            below_root = re.sub(r"^(\.\./)+|^/", "", path)
            file = file_name(below_root)
            if path == below_root:
                own.append(file)
            else:
                upstream.append(file)  # The key leads out of the root, to one of PyTorch's files.
            if isinstance(names, ast.Constant) and names.value is None:
                is_list_of_files = True
            else:
                source.add_names(names, when, functools.partial(_targets, file))
    if is_list_of_files and (own or upstream):
        _offer_suites(source, folder, own, upstream)


def _condition(source: PythonSource) -> Clause:
    """The machines that a list is for. Only the file's name tells, as in `skip_list_win_arc.py`."""
    words = source.path.stem.lower().split("_")
    when = {"platform": ["xpu"]}
    if "win" in words or "windows" in words:
        when["os"] = ["windows"]
    if gpu := next((word for word in words if word in _INTEL_GPUS), None):
        when["arch"] = [gpu]
        source.skip_list.remark(source.name, f"these entries apply to runs with --fact arch={gpu}")
    return Clause.of(when)


def _folder(path: Path, skip_list: SourceList) -> str:
    """The list's folder, to which its keys are relative, as seen from the root of the tests."""
    path = path.absolute()
    if below_root := under_root(path.as_posix(), skip_list.roots or [OWN_TESTS]):
        return posixpath.dirname(below_root)
    if path.parent.name == "extended":
        return path.parent.name
    top = next((parent for parent in path.parents if parent.name == OWN_TESTS.name), None)
    top = top or (skip_list.path.absolute() if skip_list.path.is_dir() else path.parent)
    return posixpath.dirname(path.relative_to(top).as_posix())


def _targets(file: str, name: str) -> Sequence[Pattern]:
    """On Windows, `file.py::` under its own key leaves out that file."""
    if name.endswith(".py::") and f"/{file}".endswith(f"/{name.removesuffix('::')}"):
        return [Selector(file)]
    return substrings(name, file)


def _offer_suites(source: PythonSource, folder: str, own: list[str], upstream: list[str]) -> None:
    """Print the suites that run the list's files: one for the team's own, and one for PyTorch's."""
    words = re.findall(r"[a-z0-9]+", f"{folder} {source.path.stem}".lower())
    distinctive = [word for word in words if word not in ("skip", "list", "dict", "common")]
    name = "-".join(["xpu", *distinctive])
    suites: dict[str, object] = {}
    if own:
        suites[name] = {"root": OWN_TESTS.as_posix(), "files": own, "env": {_WITH_SLOW: 1}}
    if upstream:
        suites[f"{name}-upstream"] = {"files": upstream, "env": {_WITH_SLOW: 1}}
    text = yaml.safe_dump({"suites": suites}, sort_keys=False, default_flow_style=None, width=96)
    source.skip_list.remark(
        source.name,
        "its keys are also the files to run; to run them, add this to suites.yaml:\n"
        + textwrap.indent(text.rstrip(), "  "),
    )
