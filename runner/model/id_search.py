"""Finding a test from a part of its name."""

from collections.abc import Iterable

from runner.model.ids import TestId, file_name
from runner.model.selectors import Selector
from runner.support.errors import UserError, closest
from runner.support.text import count

_MOST_SHOWN = 10


def find_test(part: str, ids: Iterable[TestId], where: str) -> TestId:
    """The one id that equals `part`, else the one that ends with it, else the one that has it."""
    ids = list(dict.fromkeys(ids))
    file, cls, name = TestId(part.strip()).segments
    whole = str(Selector(file_name(file), cls, name))
    matches = (
        [test for test in ids if test == whole]
        or [test for test in ids if test.endswith(f"::{part}")]
        or [test for test in ids if part in test]
    )
    if len(matches) == 1:
        return matches[0]
    if matches:
        lines = [f"'{part}' matches {count(len(matches), 'test')} in {where}; name one of them:"]
        raise UserError("\n  ".join([*lines, *matches[:_MOST_SHOWN]]))
    names = {test.name for test in ids[:200_000]}
    meant = closest(name or part, names, cutoff=0.8)
    remedy = f"did you mean {meant}?" if meant else "check the spelling, or give less of the id"
    raise UserError(f"no test in {where} matches '{part}'; {remedy}")
