"""A port's `S390X_BLOCKLIST = [file]`, as PyTorch's `run_test.py` has one for each port."""

from runner.importers.formats.command_line import excluded_file
from runner.importers.python_source import PythonSource
from runner.pytorch.fact_values import SYSTEMS, parse_system, parse_word
from runner.pytorch.platforms import PLATFORMS
from runner.table.conditions import Clause

VARIABLES = r"(?:[A-Z0-9_]+_)?BLOCKLIST"

# The names of processors in a list's name, and the value of the fact `arch` on each.
_PROCESSORS = {
    **{name: name for name in ("aarch64", "loongarch64", "riscv64", "s390x", "x86_64")},
    **dict.fromkeys(("ppc", "ppc64", "ppc64le", "power"), "ppc*"),
    "arm64": "aarch64",
    "riscv": "riscv*",
}


def read(source: PythonSource) -> None:
    source.skip_list.format = source.skip_list.format or "run_test.py's blocklists"
    for variable, files in source.values(VARIABLES):
        port = variable.removesuffix("BLOCKLIST").rstrip("_").lower()
        if port == "run_parallel":
            remark = f"left out {variable}: its files are not skipped, but run one at a time"
            source.skip_list.remark(source.place(files), remark)
            continue
        try:
            source.add_names(files, _condition(port, source), excluded_file)
        except ValueError as error:
            source.drop(files, f"{variable} names no platform, system or processor ({error})")


def _condition(port: str, source: PythonSource) -> Clause:
    """Where the list of this port applies. A plain `BLOCKLIST` applies everywhere."""
    if not port:
        return Clause()
    if port in _PROCESSORS:
        return Clause.of({"arch": [_PROCESSORS[port]]})
    if parse_system(port) in SYSTEMS:
        return Clause.of({"os": [parse_system(port)]})
    platform = parse_word("platform", port)
    if platform not in (known.name for known in PLATFORMS):
        remark = f"'{port}' is taken for the name of a platform; if it is not, correct the 'when'"
        source.skip_list.remark(source.name, remark)
    return Clause.of({"platform": [platform]})
