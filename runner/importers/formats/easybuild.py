"""An EasyBuild recipe's `excluded_tests = {arch: [file]}`."""

from runner.importers.formats.command_line import excluded_file
from runner.importers.python_source import PythonSource
from runner.table.conditions import Clause

VARIABLES = "excluded_tests"

# EasyBuild's names for processors, and the values of the fact `arch` that each stands for.
_ARCHES = {
    "x86_64": "x86_64",
    "AArch64": "aarch64",
    "AArch32": "armv*",
    "POWER": "ppc*",
    "RISCV64": "riscv64",
    "RISCV32": "riscv32",
}


def read(source: PythonSource) -> None:
    source.skip_list.format = "EasyBuild's excluded_tests"
    for _, table in source.values(VARIABLES):
        for arch, files in source.pairs(table):
            if not arch:
                source.add_names(files, Clause(), excluded_file)
            elif arch in _ARCHES:
                source.add_names(files, Clause.of({"arch": [_ARCHES[arch]]}), excluded_file)
                source.skip_list.remark(
                    "", "'arch' is the processor on a CPU build only; on others it is the GPU"
                )
            else:
                source.drop(files, f"the key '{arch}' is none of '', {', '.join(_ARCHES)}")
