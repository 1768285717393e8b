"""An entry as lines of YAML."""

import re
from collections.abc import Iterator, Sequence

from runner.model.selectors import Selector
from runner.table.conditions import Clause
from runner.table.model import EntryFields

_PLAIN = re.compile(r"[A-Za-z_](?:[ !$-9;-~]|:(?! |$))*(?<! )")
_PLAIN_IN_BRACKETS = re.compile(r"[A-Za-z_][A-Za-z0-9_.*+-]*")
_NOT_TEXT = ("true", "false", "yes", "no", "on", "off", "null")


def entry_lines(fields: EntryFields, selectors: Sequence[Selector]) -> Iterator[str]:
    yield f"- reason: {_scalar(fields.reason)}"
    yield f"  expect: {fields.expect.value}"
    if len(fields.errors) == 1:
        yield f"  error: {_scalar(fields.errors[0])}"
    elif fields.errors:
        yield "  error:"
        yield from (f"    - {_scalar(error)}" for error in fields.errors)
    for key, clause in (("when", fields.when), ("unless", fields.unless)):
        if clause:
            yield f"  {key}: {_clause(clause)}"
    for key, text in (("issue", fields.issue), ("owner", fields.owner), ("added", fields.added)):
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
