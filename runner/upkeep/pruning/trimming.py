"""Narrowing a line with `ops` or `dtypes` to the operators and dtypes that are not fixed yet.

A *name* here is one item of either list.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from runner.model.dtypes import DTYPES
from runner.model.ids import TestId
from runner.model.operator_names import is_spellable, op_filter
from runner.model.selectors import OpFilter, Selector, glob
from runner.table.model import EntryFields, Rule, TableLine
from runner.upkeep.pruning.fates import Fates

_TestsByName = Mapping[str, Sequence[TestId]]
"""For each name in a line's `ops` or `dtypes`: the line's tests that have it."""
_ANY_DTYPE = ""


@dataclass(frozen=True)
class Trim:
    """What becomes of the lists of one line."""

    dropped: OpFilter
    """The names that leave the lists."""
    idle: OpFilter
    """The names that the line could do without, since it has no test of them."""
    relisted: Sequence[TableLine]
    """Narrower lines for the tests of the dropped names that still need an entry."""
    still_covered: Sequence[TestId]
    """Fixed tests that the line goes on covering, because the runs may not show all of a name."""


def without_names(only: OpFilter, dropped: OpFilter) -> OpFilter | None:
    """The lists less some names. None if that empties a list, since an empty list allows all."""
    left = op_filter(set(only.ops) - set(dropped.ops), set(only.dtypes) - set(dropped.dtypes))
    is_emptied = (only.ops and not left.ops) or (only.dtypes and not left.dtypes)
    return None if is_emptied else left


def trim(rule: Rule, fates: Fates, shows_all_of: Callable[[OpFilter], bool]) -> Trim:
    """`shows_all_of` says whether the runs have all of the line's tests that a filter admits."""
    only = rule.selector.only
    # Only a name of which the runs show every test can leave its list.
    shown_ops = [op for op in only.ops if shows_all_of(only._replace(ops=(op,)))]
    shown_dtypes = [dtype for dtype in only.dtypes if shows_all_of(only._replace(dtypes=(dtype,)))]
    by_op = _tests_by_name(shown_ops, fates, lambda test: [test.op])
    by_dtype = _tests_by_name(shown_dtypes, fates, lambda test: test.dtypes)

    dropped = _names_to_drop(rule, fates, by_op, by_dtype)
    idle_ops = [op for op, tests in by_op.items() if not tests]
    idle_dtypes = [dtype for dtype, tests in by_dtype.items() if not tests]
    covered = _admitted(without_names(only, dropped), fates)
    to_relist = {test: fate for test, fate in fates.items() if fate and test not in covered}
    return Trim(
        dropped=dropped,
        idle=op_filter(idle_ops, idle_dtypes),
        relisted=list(_relisted(rule, to_relist, fates)),
        still_covered=[test for test, fate in fates.items() if test in covered and not fate],
    )


def _names_to_drop(
    rule: Rule, fates: Fates, by_op: _TestsByName, by_dtype: _TestsByName
) -> OpFilter:
    """Each dtype whose tests are all fixed, and each operator with a test that has changed.

    The other tests of a partly fixed operator get a line of their own. In an entry with no
    operators, a partly fixed dtype is treated in the same way.
    """
    only = rule.selector.only
    dtypes = []
    for dtype, tests in by_dtype.items():
        if tests and all(fates[test] is None for test in tests):
            dtypes.append(dtype)
    in_other_dtypes = _admitted(without_names(only, op_filter(dtypes=dtypes)), fates)
    changed = {test for test in in_other_dtypes if fates[test] != rule.entry.fields}
    ops = [op for op, tests in by_op.items() if not changed.isdisjoint(tests)]
    if not only.ops:
        dtypes += [dtype for dtype, tests in by_dtype.items() if not changed.isdisjoint(tests)]
    return op_filter(ops, dtypes)


def _admitted(only: OpFilter | None, tests: Iterable[TestId]) -> set[TestId]:
    return set(filter(only.admits, tests)) if only else set()


def _tests_by_name(
    patterns: Sequence[str], tests: Iterable[TestId], names_of: Callable[[TestId], Sequence[str]]
) -> _TestsByName:
    by_exact_name: dict[str, list[TestId]] = {}
    for test in tests:
        for name in names_of(test):
            by_exact_name.setdefault(name, []).append(test)
    by_pattern: dict[str, list[TestId]] = {}
    for pattern in patterns:
        if "*" not in pattern:
            by_pattern[pattern] = by_exact_name.get(pattern, [])
            continue
        by_pattern[pattern] = []
        for name, with_name in by_exact_name.items():
            if glob(pattern, name):
                by_pattern[pattern] += with_name
    return by_pattern


def _relisted(
    rule: Rule, to_relist: Mapping[TestId, EntryFields], fates: Fates
) -> Iterator[TableLine]:
    """Lines for some tests: by operator and dtype where all such tests fare alike, else by name."""
    only = rule.selector.only
    fates_in: dict[tuple[str, str], set[EntryFields | None]] = {}
    for test, fate in fates.items():
        for dtype in (_ANY_DTYPE, *test.dtypes):
            fates_in.setdefault((test.op, dtype), set()).add(fate)

    # For each fate and operator: the dtypes in which it is listed. An empty set means all.
    dtypes_of: dict[tuple[EntryFields, str], set[str]] = {}
    for test, fields in to_relist.items():
        usable = [dtype for dtype in test.dtypes if dtype in DTYPES and only.admits_dtypes([dtype])]
        alike = [dtype for dtype in usable if fates_in[test.op, dtype] == {fields}]
        is_whole_op_alike = not only.dtypes and fates_in[test.op, _ANY_DTYPE] == {fields}
        if is_spellable(test.op) and is_whole_op_alike:
            dtypes_of[fields, test.op] = set()
        elif is_spellable(test.op) and alike:
            dtypes_of.setdefault((fields, test.op), set()).update(alike)
        else:
            yield TableLine(fields, Selector.of(test))

    # Operators with the same fate in the same dtypes share a line.
    ops_of: dict[tuple[EntryFields, frozenset[str]], list[str]] = {}
    for (fields, op), dtypes in dtypes_of.items():
        ops_of.setdefault((fields, frozenset(dtypes)), []).append(op)
    for (fields, shared_dtypes), ops in ops_of.items():
        yield TableLine(fields, rule.selector.limited_to(op_filter(ops, shared_dtypes)))


def names_no_line_needs(rules: Sequence[Rule], trims: Mapping[Rule, Trim]) -> OpFilter:
    """The names that some line of an entry drops, and that each other drops or has no test of."""
    if not all(rule in trims for rule in rules):
        return OpFilter()
    line_trims = [trims[rule] for rule in rules]
    ops: set[str] = set()
    dtypes: set[str] = set()
    for line_trim in line_trims:
        ops.update(line_trim.dropped.ops)
        dtypes.update(line_trim.dropped.dtypes)
    for line_trim in line_trims:
        ops &= {*line_trim.dropped.ops, *line_trim.idle.ops}
        dtypes &= {*line_trim.dropped.dtypes, *line_trim.idle.dtypes}
    return op_filter(ops, dtypes)
