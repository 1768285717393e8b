"""The project's own rules: the direction of imports, and docs that are true."""

import ast
import re
import shlex
import sys
from pathlib import Path

import pytest
import yaml

from runner.cli.parser import make_parser
from runner.model.runs import Selection
from runner.pytorch.suites_yaml import read_suites
from runner.table.loader import TableFile
from tests import reference
from tests.support import ROOT, write

# A part may import only from the lines below its own.
LAYERS = (
    "__main__ sessions",
    "cli",
    "commands",
    "probing reproduction",
    "importers reports execution",
    "assessment launch",
    "upkeep scheduling",
    "counts attempts",
    "compare",
    "operators",
    "history",
    "judge drivers",
    "table store",
    "pytorch",
    "plugin",
    "secrets",
    "model",
    "support __init__",
)
LEVELS = {part: level for level, line in enumerate(LAYERS) for part in line.split()}
SOURCES = sorted((ROOT / "runner").rglob("*.py"))
PAGES = [*ROOT.glob("*.md"), *sorted((ROOT / "docs").glob("*.md"))]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_one_way():
    for path in SOURCES:
        part = path.relative_to(ROOT / "runner").parts[0].removesuffix(".py")
        for name in imports(path):
            package, other, *_ = [*name.split("."), ""]
            assert package != "torch", path
            if package == "runner" and other not in (part, "__version__"):
                assert LEVELS[other] > LEVELS[part], f"{path} imports {name}"


def test_no_two_classes_share_a_name():
    files_by_name = {}
    for path in SOURCES:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ClassDef):
                files_by_name.setdefault(node.name, []).append(path.relative_to(ROOT).as_posix())
    assert {name: files for name, files in files_by_name.items() if len(files) > 1} == {}


def test_only_coverage_reads_the_fields_of_a_selection():
    """The gate writes them, and so may also turn them back into options for `--rerun`."""
    readers = {
        path.relative_to(ROOT / "runner").as_posix()
        for path in SOURCES
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Attribute) and node.attr in Selection.__struct_fields__
        if ast.unparse(node.value).endswith("selection")
    }
    assert readers == {"model/coverage.py", "execution/gate.py"}


def test_what_runs_beside_torch_needs_only_python_3_9_and_pytest():
    for path in [
        *(ROOT / "runner/plugin").rglob("*.py"),
        *(
            ROOT / f"runner/model/{name}.py"
            for name in ("ids", "selectors", "selector_index", "shortcuts")
        ),
        *(ROOT / f"runner/secrets/{name}.py" for name in ("patterns", "shortened", "text")),
        ROOT / "runner/pytorch/inspect_torch.py",
    ]:
        ast.parse(path.read_text("utf-8"), feature_version=(3, 9))
        packages = {name.partition(".")[0] for name in imports(path)}
        assert packages <= {*sys.stdlib_module_names, "pytest", "_pytest"}, path


def test_posix_only_calls_stand_in_one_package():
    posix = re.compile(
        r"os\.(wait|fork|killpg|setsid|sched_\w+)\(|signal\.SIGKILL|import (fcntl|resource)"
    )
    packages = {path.parent.name for path in SOURCES if posix.search(path.read_text("utf-8"))}
    assert packages == {"system", "warm"}  # `--warm` is for Linux only.


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [block for page in PAGES for block in pattern.findall(page.read_text("utf-8"))]


@pytest.mark.parametrize("text", blocks("yaml"))
def test_every_yaml_example_loads(text, tmp_path):
    if "entries" in yaml.safe_load(text):
        assert TableFile(Path("example.yaml"), text).document.problems == []
    else:
        assert read_suites(write(tmp_path / "suites.yaml", text).parent)[1] == []


def test_every_command_in_the_docs_parses():
    lines = [line for block in blocks("(?:sh|console)") for line in block.splitlines()]
    commands = [line.removeprefix("$ ") for line in lines if re.match(r"(\$ )?torchgate ", line)]
    assert commands
    for command in commands:
        make_parser().parse_args(shlex.split(command, comments=True)[1:])


def test_every_link_in_the_docs_leads_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_reference_is_in_step_with_the_parser():
    assert reference.PAGE.read_text("utf-8") == reference.text(), "run: python -m tests.reference"


def test_every_anchor_in_the_docs_is_a_heading():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", page.read_text("utf-8")):
            headings = re.findall(
                r"^#+ (.*)", (page.parent / name if name else page).read_text("utf-8"), re.M
            )
            slugs = [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
            assert anchor in slugs, f"{page.name}: {name}#{anchor}"


def test_every_link_from_the_code_to_the_docs_leads_somewhere():
    """Messages, comments and examples name a page by its path from the top of the repository."""
    folders = ("runner", "tests", "skiplists", "docs/examples", ".ci", ".github")
    for path in [file for folder in folders for file in (ROOT / folder).rglob("*")]:
        if path.is_file() and path.suffix != ".pyc":
            text = path.read_text("utf-8", "replace")
            for page in re.findall(r"(?<![\w/])docs/[\w/-]+\.\w+", text):
                assert (ROOT / page).exists(), f"{path}: {page}"


def test_the_manual_is_short():
    manual = {ROOT / "README.md", *(ROOT / "docs").glob("*.md")}
    manual -= {reference.PAGE, ROOT / "docs/architecture.md"}
    assert sum(len(page.read_text("utf-8").split()) for page in manual) <= 20_000
