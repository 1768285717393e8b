"""Narrowing a line with `ops` or `dtypes` to the operators and dtypes that are not fixed yet."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from runner.model.dtypes import DTYPES
from runner.model.ids import TestId
from runner.model.selectors import OpFilter, Selector, glob
from runner.table.model import EntryFields, Rule
from runner.table.operators import is_spellable, op_filter

Fates = Mapping[TestId, EntryFields | None]
"""For each of a rule's tests: the fields under which it stays listed, or None if it goes."""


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


def without(only: OpFilter, dropped: OpFilter) -> OpFilter | None:
    """The lists less some names. None if that empties a list, since an empty list allows all."""
    left = op_filter(set(only.ops) - set(dropped.ops), set(only.dtypes) - set(dropped.dtypes))
    return left if list(map(bool, left)) == list(map(bool, only)) else None


def trim(rule: Rule, fates: Fates, shows_all_of: Callable[[OpFilter], bool]) -> Trim:
    """`shows_all_of` says whether the runs have all of the line's tests that a filter admits."""
    only, fields = rule.selector.only, rule.entry.fields
    by_op = _tests_by_name(only.ops, fates, lambda test: [test.op])
    by_dtype = _tests_by_name(only.dtypes, fates, lambda test: test.dtypes)
    shown_ops = [op for op in only.ops if shows_all_of(only._replace(ops=(op,)))]
    shown_dtypes = [d for d in only.dtypes if shows_all_of(only._replace(dtypes=(d,)))]

    def is_fixed(tests: Sequence[TestId]) -> bool:
        return bool(tests) and not any(fates[test] for test in tests)

    dtypes = [dtype for dtype in shown_dtypes if is_fixed(by_dtype[dtype])]
    left = without(only, op_filter(dtypes=dtypes))
    changed = {t for t, fate in fates.items() if fate != fields and left and left.admits(t)}
    # An operator that is only partly fixed leaves the list too, and its other tests get a line of
    # their own. In an entry with no operators, a dtype does so.
    ops = [op for op in shown_ops if not changed.isdisjoint(by_op[op])]
    if not only.ops:
        dtypes += [dtype for dtype in shown_dtypes if not changed.isdisjoint(by_dtype[dtype])]
    dropped = op_filter(ops, dtypes)
    left = without(only, dropped)
    uncovered = {test for test in fates if not (left and left.admits(test))}
    return Trim(
        dropped,
        op_filter(
            (op for op in shown_ops if not by_op[op]), (d for d in shown_dtypes if not by_dtype[d])
        ),
        list(_relisted(rule, [test for test in fates if test in uncovered and fates[test]], fates)),
        [test for test, fate in fates.items() if fate is None and test not in uncovered],
    )


def _tests_by_name(
    patterns: Sequence[str], fates: Fates, names_of: Callable[[TestId], Sequence[str]]
) -> dict[str, list[TestId]]:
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
    """Lines for each pair of operator and dtype whose tests are all alike, and names elsewhere."""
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
    ours = [trims[rule] for rule in rules]
    lists = (
        {name for each in ours for name in each.dropped[axis]}.intersection(
            *({*each.dropped[axis], *each.idle[axis]} for each in ours)
        )
        for axis in (0, 1)
    )
    return op_filter(*lists)
