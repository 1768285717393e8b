"""Narrowing a line with `ops` or `dtypes` to the operators and dtypes that are not fixed yet."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from runner.model.dtypes import DTYPES
from runner.model.ids import TestId
from runner.model.operator_names import is_spellable, op_filter
from runner.model.selectors import OpFilter, Selector, glob
from runner.table.model import EntryFields, Rule

Fates = Mapping[TestId, EntryFields | None]
"""For each of a rule's tests: the fields under which it stays listed, or None if it goes."""
_ByName = Mapping[str, Sequence[TestId]]
"""For each name in a line's `ops` or `dtypes`: the line's tests that have it."""


@dataclass(frozen=True)
class Trim:
    """What becomes of the lists of one line."""

    dropped: OpFilter
    """The names that leave the lists."""
    idle: OpFilter
    """The names that the line could do without, since it has no test of them."""
    relisted: Sequence[tuple[EntryFields, Selector]]
    """Narrower lines for the tests of the dropped names that still need an entry."""
    still_covered: Sequence[TestId]
    """Fixed tests that the line goes on covering, because the runs may not show all of a name."""


def less(only: OpFilter, dropped: OpFilter) -> OpFilter | None:
    """The lists less some names. None if that empties a list, since an empty list allows all."""
    left = op_filter(set(only.ops) - set(dropped.ops), set(only.dtypes) - set(dropped.dtypes))
    is_emptied = (only.ops and not left.ops) or (only.dtypes and not left.dtypes)
    return None if is_emptied else left


def trim(rule: Rule, fates: Fates, shows_all_of: Callable[[OpFilter], bool]) -> Trim:
    """`shows_all_of` says whether the runs have all of the line's tests that a filter admits."""
    only = rule.selector.only
    # Only a name of which the runs show every test can leave its list.
    shown_ops = [op for op in only.ops if shows_all_of(only._replace(ops=(op,)))]
    shown_dtypes = [d for d in only.dtypes if shows_all_of(only._replace(dtypes=(d,)))]
    by_op = _tests_by_name(shown_ops, fates, lambda test: [test.op])
    by_dtype = _tests_by_name(shown_dtypes, fates, lambda test: test.dtypes)
    dropped = _names_to_drop(rule, fates, by_op, by_dtype)
    idle = op_filter(
        (op for op in by_op if not by_op[op]), (d for d in by_dtype if not by_dtype[d])
    )
    covered = _admitted(less(only, dropped), fates)
    relisted = _relisted(rule, [t for t in fates if fates[t] and t not in covered], fates)
    return Trim(dropped, idle, list(relisted), [t for t in fates if t in covered and not fates[t]])


def _names_to_drop(rule: Rule, fates: Fates, by_op: _ByName, by_dtype: _ByName) -> OpFilter:
    """Each dtype whose tests are all fixed, and each operator with a test that has changed.

    The other tests of a partly fixed operator get a line of their own. In an entry with no
    operators, a partly fixed dtype is treated in the same way.
    """
    only = rule.selector.only
    dtypes = [d for d, tests in by_dtype.items() if tests and not any(fates[t] for t in tests)]
    left = _admitted(less(only, op_filter(dtypes=dtypes)), fates)
    changed = {test for test in left if fates[test] != rule.entry.fields}
    ops = [op for op, tests in by_op.items() if not changed.isdisjoint(tests)]
    if not only.ops:
        dtypes += [dtype for dtype, tests in by_dtype.items() if not changed.isdisjoint(tests)]
    return op_filter(ops, dtypes)


def _admitted(only: OpFilter | None, tests: Iterable[TestId]) -> set[TestId]:
    return set(filter(only.admits, tests)) if only else set()


def _tests_by_name(
    patterns: Sequence[str], fates: Fates, names_of: Callable[[TestId], Sequence[str]]
) -> _ByName:
    exact: dict[str, list[TestId]] = {}
    for test in fates:
        for name in names_of(test):
            exact.setdefault(name, []).append(test)
    return {
        pattern: [test for name in exact if glob(pattern, name) for test in exact[name]]
        if "*" in pattern
        else exact.get(pattern, [])
        for pattern in patterns
    }


def _relisted(
    rule: Rule, tests: Sequence[TestId], fates: Fates
) -> Iterator[tuple[EntryFields, Selector]]:
    """Lines for `tests`: by operator and dtype where all such tests fare alike, else by name."""
    in_cell: dict[tuple[str, str], set[EntryFields | None]] = {}
    for test, fate in fates.items():
        for dtype in ("", *test.dtypes):
            in_cell.setdefault((test.op, dtype), set()).add(fate)
    only = rule.selector.only
    dtypes_of: dict[tuple[EntryFields, str], set[str]] = {}
    for test in tests:
        fate = fates[test]
        assert fate is not None
        usable = [d for d in test.dtypes if d in DTYPES and only.admits_dtypes([d])]
        alike = [dtype for dtype in usable if in_cell[test.op, dtype] == {fate}]
        if is_spellable(test.op) and not only.dtypes and in_cell[test.op, ""] == {fate}:
            dtypes_of[fate, test.op] = set()
        elif is_spellable(test.op) and alike:
            dtypes_of.setdefault((fate, test.op), set()).update(alike)
        else:
            yield fate, Selector.of(test)
    ops_of: dict[tuple[EntryFields, frozenset[str]], list[str]] = {}
    for (fields, op), dtypes in dtypes_of.items():
        ops_of.setdefault((fields, frozenset(dtypes)), []).append(op)
    for (fields, shared), ops in ops_of.items():
        yield fields, rule.selector.limited_to(op_filter(ops, shared))


def shared_drop(rules: Sequence[Rule], trims: Mapping[Rule, Trim]) -> OpFilter:
    """The names that can leave the lists of an entry, because none of its lines needs them."""
    if not rules or not all(rule in trims for rule in rules):
        return OpFilter()
    lists = []
    for axis in (0, 1):  # the operators, and the dtypes
        names = {name for rule in rules for name in trims[rule].dropped[axis]}
        for rule in rules:
            names &= {*trims[rule].dropped[axis], *trims[rule].idle[axis]}
        lists.append(names)
    return op_filter(*lists)
