"""An entry as lines of YAML."""

import re
from collections.abc import Iterator, Sequence

from runner.model.selectors import Selector
from runner.table.conditions import Clause
from runner.table.model import Terms

_PLAIN = re.compile(r"[A-Za-z_](?:[ !$-9;-~]|:(?! |$))*(?<! )")
_PLAIN_IN_BRACKETS = re.compile(r"[A-Za-z_][A-Za-z0-9_.*+-]*")
_NOT_TEXT = ("true", "false", "yes", "no", "on", "off", "null")


def entry_lines(terms: Terms, selectors: Sequence[Selector]) -> Iterator[str]:
    yield f"- reason: {_scalar(terms.reason)}"
    yield f"  expect: {terms.expect.value}"
    if len(terms.errors) == 1:
        yield f"  error: {_scalar(terms.errors[0])}"
    elif terms.errors:
        yield "  error:"
        yield from (f"    - {_scalar(error)}" for error in terms.errors)
    for key, clause in (("when", terms.when), ("unless", terms.unless)):
        if clause:
            yield f"  {key}: {_clause(clause)}"
    for key, text in (("issue", terms.issue), ("owner", terms.owner), ("added", terms.added)):
        if text:
            yield f"  {key}: {text if key == 'added' else _scalar(text)}"
    yield "  tests:"
    yield from (f"    - {_scalar(str(selector))}" for selector in selectors)


def _clause(clause: Clause) -> str:
    pairs = []
    for name, values in clause.tests:
        texts = [_scalar(value, _PLAIN_IN_BRACKETS) for value in values]
        pairs.append(f"{name}: {texts[0] if len(texts) == 1 else '[' + ', '.join(texts) + ']'}")
    return "{" + ", ".join(pairs) + "}"


def _scalar(text: str, plain: "re.Pattern[str]" = _PLAIN) -> str:
    if plain.fullmatch(text) and text.lower() not in _NOT_TEXT:
        return text
    return '"' + "".join(map(_escaped, text)) + '"'


def _escaped(character: str) -> str:
    if character in '"\\':
        return "\\" + character
    return character if character.isprintable() else ascii(character)[1:-1]
