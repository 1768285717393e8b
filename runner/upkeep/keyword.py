"""The `-k` of `add` and `prune`: which tests and files the command is about."""

from collections.abc import Callable, Sequence

from runner.model.ids import TestId
from runner.model.keyword_parser import keyword_matcher
from runner.model.runs import Run
from runner.support.errors import UserError


def chooser(keyword: str, runs: Sequence[Run]) -> Callable[[TestId], bool]:
    """A function that says whether `-k` selects a test. It must select some result."""
    if not keyword.strip():
        return lambda test: True
    selects = selector_of(keyword)
    if not any(selects(record.id) for run in runs for record in run.records):
        raise UserError(f"-k {keyword} matches no result; give a part of a test's id")
    return selects


def selector_of(keyword: str) -> Callable[[str], bool]:
    """Whether `-k` selects a test or a file. An empty one selects all."""
    try:
        matches = keyword_matcher(keyword) if keyword.strip() else bool
    except ValueError as error:
        raise UserError(f"-k {keyword}: {error}; write it like 'conv and not 3d'") from None
    return lambda name: matches(TestId(name))
