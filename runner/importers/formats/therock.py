"""TheRock's `skip_tests = {section: {module: [name]}}`, and its `EXCLUDED_TEST_MODULES`."""

import ast
import functools
import re

from runner.importers.formats.command_line import excluded_file
from runner.importers.keyword_string import substrings
from runner.importers.python_source import PythonSource
from runner.model.ids import file_name
from runner.pytorch.fact_values import SYSTEMS
from runner.table.conditions import Clause

VARIABLES = "skip_tests|EXCLUDED_TEST_MODULES"


def read(source: PythonSource) -> None:
    for variable, value in source.values(VARIABLES):
        if variable == "skip_tests":
            source.skip_list.format = "TheRock's skip_tests"
            _read_sections(source, value)
        else:
            source.skip_list.format = source.skip_list.format or f"TheRock's {variable}"
            source.add_names(value, Clause(), excluded_file)


def _read_sections(source: PythonSource, table: ast.expr) -> None:
    version = re.search(r"pytorch_(\d+\.\d+)", source.path.name)
    source.skip_list.remark(
        "",
        "the old runner ignored the module keys, so a name applies in any file, unless --run or "
        "--pytorch shows where its test is",
    )
    source.skip_list.remark(
        "",
        "the old runner also left out the EXCLUDED_TEST_MODULES of run_pytorch_tests_full.py, and "
        "upstream's disabled tests, which it got through CI=1; import that file and that JSON too",
    )
    for section, modules in source.pairs(table):
        when = {"torch": [version[1]]} if version else {}
        # A section applies where it is a substring of the system's or the GPU's name.
        if not re.fullmatch(r"[\w.+-]+", section):
            source.drop(modules, f"the section '{section}' is part of no system's or GPU's name")
            continue
        if systems := [name for name in SYSTEMS if section.lower() in name]:
            when["os"] = systems
        elif section.lower().startswith("gfx"):
            when["arch"] = [f"{section.lower()}*"]
        elif section != "common":
            when["arch"] = [f"*{section.lower()}*"]
            source.skip_list.remark(
                source.place(modules), f"'{section}' is taken for part of an arch"
            )
        for module, names in source.pairs(modules):
            parse = functools.partial(substrings, hints=_files_of(module))
            source.add_names(names, Clause.of(when), parse)


def _files_of(module: str) -> tuple[str, ...]:
    """The files that a key such as `nn` or `distributed` probably stands for."""
    if "/" in module or module.endswith(".py"):
        return (file_name(module),)
    return f"test_{module.removeprefix('test_')}*.py", f"{module}/*"
