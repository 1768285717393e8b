"""A `-k`, `--op` or `--dtype` that matches no test, and so would narrow a run to nothing."""

from collections.abc import Collection, Iterator, Sequence

from runner.model.coverage import Coverage
from runner.model.operator_names import forms_of, nearest
from runner.model.runs import Run, records_of
from runner.model.selectors import OpFilter, glob
from runner.support.errors import UserError


def require_known_names(runs: Sequence[Run]) -> None:
    """Refuse a name that no test has, once the runs have collected their files."""
    if unknown := unknown_names(runs):
        raise UserError("\n".join(unknown))


def require_a_match(runs: Sequence[Run]) -> None:
    """Refuse a search that has no match in any of a command's suites."""
    require_known_names(runs)
    if _have_searched_everywhere(runs) and Coverage.of(runs).search and not has_a_match(runs):
        suites = ", ".join(run.info.own_name for run in runs)
        raise UserError(
            f"no test matches in any suite ({suites}); check the options that narrow it"
        )


def has_a_match(runs: Sequence[Run]) -> bool:
    """Whether the runs have any test at all."""
    return any(not record.id.is_file for record in records_of(runs))


def unknown_names(runs: Sequence[Run]) -> list[str]:
    """A message for each name that matches no test of runs with the same options."""
    return _unknown_in(runs, Coverage.of(runs).op_filter, "--op", "--dtype") if runs else []


def unknown_names_of_part(shards: Sequence[Run]) -> list[str]:
    """The same for the `ops` and `dtypes` of a suite with `part_of`."""
    if not Coverage.of(shards).is_whole_part:
        return []
    part = shards[0].info.part
    labels = f"in suite '{part.name}', the operator", f"in suite '{part.name}', the dtype"
    return _unknown_in(shards, OpFilter(part.ops, part.dtypes), *labels)


def _unknown_in(
    runs: Sequence[Run], wanted: OpFilter, op_label: str, dtype_label: str
) -> list[str]:
    if not (wanted and _have_searched_everywhere(runs)):
        return []
    ops, dtypes = _ops_and_dtypes_in(runs)
    messages = [_no_match(op_label, op, ops) for op in _unknown_ops(wanted.ops, ops)]
    for dtype in wanted.dtypes:
        if not _matches_any(dtype, dtypes):
            messages.append(_no_match(dtype_label, dtype, dtypes))
    return messages


def _have_searched_everywhere(runs: Sequence[Run]) -> bool:
    """A lone shard, a rerun or an unfinished run may simply lack the tests."""
    coverage = Coverage.of(runs)
    if not runs or coverage.absent_shards or coverage.is_rerun:
        return False
    return not any(run.info.problems for run in runs)


def _ops_and_dtypes_in(runs: Sequence[Run]) -> tuple[set[str], set[str]]:
    """The names that the tests of the runs' files have, whether or not those tests were chosen."""
    ops: set[str] = set()
    dtypes: set[str] = set()
    for record in records_of(runs):
        ops.add(record.op)
        dtypes.update(record.id.dtypes)
    for run in runs:
        for file in run.info.files.values():
            if file.inventory:
                ops.update(file.inventory.ops.split())
                dtypes.update(file.inventory.dtypes.split())
    return ops - {""}, dtypes


def _unknown_ops(wanted: Sequence[str], known: Collection[str]) -> Iterator[str]:
    """The option has each name that was typed together with its other forms. One of them is
    enough, and only the typed name is reported."""
    other_forms: set[str] = set()
    for op in wanted:
        other_forms.update(form for form in forms_of(op) if form != op)
    for op in wanted:
        forms = [form for form in forms_of(op) if form in wanted]
        if op not in other_forms and not any(_matches_any(form, known) for form in forms):
            yield op


def _matches_any(pattern: str, names: Collection[str]) -> bool:
    return any(glob(pattern, name) for name in names)


def _no_match(label: str, pattern: str, known: Collection[str]) -> str:
    meant = " or ".join(nearest(pattern, known))
    remedy = f"did you mean {meant}?" if meant else "`ops` lists a run's names"
    return f"{label} {pattern} matches no test; {remedy}"
