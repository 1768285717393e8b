"""The `-k` of `add` and `prune`: which tests and files the command is about."""

from collections.abc import Callable, Sequence

from runner.model.ids import TestId
from runner.model.keyword_parser import keyword_matcher
from runner.model.runs import Run, records_of
from runner.support.errors import UserError


def keyword_filter(keyword: str) -> Callable[[str], bool]:
    """A function that says whether `-k` selects a test or a file. An empty `-k` selects all."""
    if not keyword.strip():
        return lambda name: True
    try:
        matches = keyword_matcher(keyword)
    except ValueError as error:
        raise UserError(f"-k {keyword}: {error}; write it like 'conv and not 3d'") from None
    return lambda name: matches(TestId(name))


def result_filter(keyword: str, runs: Sequence[Run]) -> Callable[[TestId], bool]:
    """The same, for a `-k` that is an error unless it selects some result of the runs."""
    selects = keyword_filter(keyword)
    if keyword.strip() and not any(selects(record.id) for record in records_of(runs)):
        raise UserError(f"-k {keyword} matches no result; give a part of a test's id")
    return selects
