"""Checking a table against tests that were collected without the device that the table is about.

PyTorch makes a device's tests from templates, such as `test_add_cuda` from `test_add`, and only if
the device is there. So a line that matches no test is stale only if no template can give its name.
"""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from runner.judge.rule_matches import matched, unmatched
from runner.model.ids import TestId
from runner.model.runs import Run
from runner.model.selectors import Selector, glob
from runner.pytorch.tree import TestTree
from runner.support.document import Diagnostic
from runner.table.model import Rule, Table
from runner.upkeep.checking.stale_lines import matching_no_test, tests_by_file

_TEST_DEFINITION = re.compile(r"(?:def|class) (\w*[Tt]est\w*)")


class PartialCheck(NamedTuple):
    warnings: list[Diagnostic]
    unchecked: list[Rule]
    """The lines that match no test here, but might with the device."""


def check_without_device(
    runs: Sequence[Run], table: Table, trees: Sequence[TestTree]
) -> PartialCheck:
    tests = tests_by_file(runs)
    templates_in = functools.cache(lambda pattern: _templates(pattern, tests, trees))
    stale = []
    for rule in unmatched(runs, table):
        templates = templates_in(rule.selector.file)
        if not any(_could_come_from(template, rule.selector) for template in templates):
            stale.append(rule)

    for_collected_files: set[Rule] = set()
    for run in runs:
        for file in run.info.files:
            for_collected_files.update(table.under(run.info.facts).index.in_file(file))
    unchecked = for_collected_files - {*stale, *matched(runs, table)}
    warnings = list(matching_no_test(stale, runs))
    return PartialCheck(warnings, [rule for rule in table.rules if rule in unchecked])


def _templates(
    file_pattern: str, tests: Mapping[str, Sequence[TestId]], trees: Sequence[TestTree]
) -> list[str]:
    """The names in some files from which tests and classes for a device could be made."""
    names = []
    for file, in_file in tests.items():
        if glob(file_pattern, file):
            for tree in trees:
                names += _TEST_DEFINITION.findall(tree.text_of(file))
            names += [test.name.partition("_cpu")[0] for test in in_file]
    return names


def _could_come_from(template: str, selector: Selector) -> bool:
    stem, wildcard, _ = selector.name.partition("*")
    if wildcard and template.startswith(stem):
        return True
    # `test_add_cuda` comes from `test_add`, and `TestOpsCUDA` from `TestOps`; `test_addr` does not.
    return stem.startswith(template) and not stem.removeprefix(template)[:1].islower()
