"""The faults that can be planted. Cosmic Ray's operators make them, and a seed orders them."""

import itertools
import random
from dataclasses import dataclass

from cosmic_ray.ast import ast_nodes, get_ast
from cosmic_ray.mutating import mutate_code
from cosmic_ray.operators.operator import Operator
from cosmic_ray.operators.provider import OperatorProvider

# The code that decides counts, attempts, errors, merges and edits.
SOURCES = (
    "runner/counts/**/*.py",
    "runner/compare/*.py",
    "runner/attempts/**/*.py",
    "runner/judge/verdict.py",
    "runner/judge/unstable_files.py",
    "runner/judge/fingerprint.py",
    "runner/judge/causes.py",
    "runner/judge/entry_errors.py",
    "runner/model/error_pattern.py",
    "runner/model/counts.py",
    "runner/judge/completeness.py",
    "runner/judge/merge_checks.py",
    "runner/assessment/joining.py",
    "runner/model/nights.py",
    "runner/upkeep/*.py",
    "runner/upkeep/adding/*.py",
    "runner/upkeep/pruning/*.py",
)
_ONLY_FOR_PARITY = ("parity.py", "neutral_ids.py")

# These are the slips that a person could make. Most of the other operators, such as `+` for `>>`,
# give code that can only crash.
_SLIPS = (
    "AddNot",
    "ReplaceUnaryOperator_Delete_Not",
    "ReplaceAndWithOr",
    "ReplaceOrWithAnd",
    "ReplaceTrueWithFalse",
    "ReplaceFalseWithTrue",
    "ReplaceBreakWithContinue",
    "ReplaceContinueWithBreak",
    "NumberReplacer",
    "ZeroIterationForLoop",
    "ReplaceComparisonOperator_Eq_NotEq",
    "ReplaceComparisonOperator_NotEq_Eq",
    "ReplaceComparisonOperator_Is_IsNot",
    "ReplaceComparisonOperator_Lt_LtE",
    "ReplaceComparisonOperator_LtE_Lt",
    "ReplaceComparisonOperator_Gt_GtE",
    "ReplaceComparisonOperator_GtE_Gt",
    "ReplaceBinaryOperator_Add_Sub",
    "ReplaceBinaryOperator_Sub_Add",
)


class SwapBuiltin(Operator):
    """Calls `min` for `max` or `any` for `all`, or the reverse. Merges are written with these."""

    _OPPOSITES = (("min", "max"), ("max", "min"), ("any", "all"), ("all", "any"))

    def mutation_positions(self, node):
        is_builtin = node.type == "name" and node.value in dict(self._OPPOSITES)
        if is_builtin and node.get_next_leaf() == "(":
            yield node.start_pos, node.end_pos

    def mutate(self, node, index):
        node.value = dict(self._OPPOSITES)[node.value]
        return node

    @classmethod
    def examples(cls):
        return ()


@dataclass(frozen=True)
class Fault:
    path: str
    line: int
    is_in_function: bool
    operator: Operator
    occurrence: int
    """Which of the operator's places in the file."""

    def planted_in(self, source):
        return mutate_code(source, self.operator, self.occurrence)

    def __str__(self):
        return f"{self.path}:{self.line}"


def draw_faults(root, seed):
    """Every fault, in a random order. Each is as likely as any other to come early."""
    operators = [SwapBuiltin(), *(OperatorProvider()[name]() for name in _SLIPS)]
    faults = []
    for pattern in SOURCES:
        paths = sorted(root.glob(pattern))
        if not paths:
            raise SystemExit(f"no file matches {pattern}; correct SOURCES in {__file__}")
        for path in (path for path in paths if path.name not in _ONLY_FOR_PARITY):
            faults += _faults_of(path.relative_to(root).as_posix(), path.read_text(), operators)
    random.Random(seed).shuffle(faults)
    return faults


def _faults_of(path, source, operators):
    nodes = list(ast_nodes(get_ast(source)))
    for operator in operators:
        occurrences = itertools.count()
        for node in nodes:
            for (line, _), _ in operator.mutation_positions(node):
                is_in_function = node.search_ancestor("funcdef") is not None
                yield Fault(path, line, is_in_function, operator, next(occurrences))
