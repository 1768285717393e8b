"""A `-k`, `--op` or `--dtype` that matches no test, and so would narrow a run to nothing."""

from collections.abc import Collection, Iterator, Sequence

from runner.model.coverage import Coverage
from runner.model.runs import RERUN, Inventory, Run
from runner.model.selectors import OpFilter, glob
from runner.support.errors import UserError
from runner.table.operators import forms_of, nearest


def require_known_names(runs: Sequence[Run]) -> None:
    """Refuse a name that no test has, once the runs have collected their files."""
    if unknown := unknown_names(runs):
        raise UserError("\n".join(unknown))


def require_a_match(runs: Sequence[Run]) -> None:
    """Refuse a search that has no match in any of a command's suites."""
    require_known_names(runs)
    if _have_searched_everywhere(runs) and Coverage.of(runs).search and not has_a_match(runs):
        suites = ", ".join(run.info.suite for run in runs)
        raise UserError(f"no test matches in any suite ({suites}); check -k, --op and --dtype")


def has_a_match(runs: Sequence[Run]) -> bool:
    return any(not record.id.is_file for run in runs for record in run.records)


def _have_searched_everywhere(runs: Sequence[Run]) -> bool:
    """A lone shard, a rerun or an unfinished run may simply lack the tests."""
    coverage = Coverage.of(runs)
    if not runs or coverage.absent_shards or RERUN in coverage.narrowed_by:
        return False
    return not any(run.info.problems for run in runs)


def _names_without_tests(option: OpFilter, inventories: Sequence[Inventory]) -> Iterator[str]:
    """A sentence for each such name, with the nearest names that the files do have."""
    ops = {name for inventory in inventories for name in inventory.ops.split()}
    dtypes = {name for inventory in inventories for name in inventory.dtypes.split()}
    implied = {form for op in option.ops for form in forms_of(op) if form != op}
    for op in option.ops:
        forms = [form for form in forms_of(op) if form in option.ops]
        if op not in implied and not any(glob(form, name) for form in forms for name in ops):
            yield _no_match("--op", op, ops)
    for dtype in option.dtypes:
        if not any(glob(dtype, name) for name in dtypes):
            yield _no_match("--dtype", dtype, dtypes)


def _no_match(flag: str, pattern: str, known: Collection[str]) -> str:
    meant = " or ".join(nearest(pattern, known))
    remedy = f"did you mean {meant}?" if meant else "`ops` lists a run's names"
    return f"{flag} {pattern} matches no test; {remedy}"


def unknown_names(runs: Sequence[Run]) -> list[str]:
    """A message for each name that matches no test of runs with the same options."""
    coverage = Coverage.of(runs)
    if not _have_searched_everywhere(runs) or not coverage.op_filter:
        return []
    tests = [record.id for run in runs for record in run.records]
    seen = Inventory(
        " ".join({test.op for test in tests}),
        " ".join({dtype for test in tests for dtype in test.dtypes}),
    )
    recorded = (file.inventory for run in runs for file in run.info.files.values())
    return list(_names_without_tests(coverage.op_filter, [seen, *filter(None, recorded)]))
