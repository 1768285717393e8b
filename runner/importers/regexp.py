"""pytest-skip's `FILE::TEST[r"REGEX"]@regexp`, which names some parameters of a test."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path

from runner.importers.items import Parameters
from runner.model.selectors import Selector
from runner.pytorch.roots import suite_file

SUFFIX = "@regexp"

_LINE = re.compile(rf'(?:(?P<path>\S+\.py)::)?(?P<test>[\w:.]+)\[r"(?P<regex>.*)"\]{SUFFIX}')
_PIECE = re.compile(
    r"""(?P<anything>\.\*\??)
      | \((?:\?:)?(?P<group>[^()]*)\)
      | \[(?P<characters>\w+)\]
      | (?:\\(?=[^\w*])|(?![.^$*+?{}\[\]\\|()]))(?P<literal>.)""",
    re.VERBOSE,
)
_MOST_PATTERNS = 64


def parse_line(line: str, roots: Sequence[Path]) -> Parameters:
    """Raises ValueError if the line is not of this form."""
    if not (match := _LINE.fullmatch(line)):
        raise ValueError(f'it is not FILE::TEST[r"REGEX"]{SUFFIX}')
    try:
        regex = re.compile(match["regex"])
    except re.error as error:
        raise ValueError(f"its regular expression is not valid ({error})") from None
    file = suite_file(match["path"], roots) if match["path"] else "*"
    return Parameters(Selector.of(f"{file}::{match['test']}"), regex)


def as_wildcards(regex: str) -> list[str] | None:
    """Patterns with `*` that match the same texts as `re.match` does. None if there are none."""
    body = regex.removeprefix("^")
    is_anchored = body.endswith("$") and not body.endswith("\\$")
    patterns = _expanded(body[:-1] if is_anchored else f"{body}.*")
    return patterns and list(dict.fromkeys(re.sub(r"\*+", "*", text) for text in patterns))


def _expanded(regex: str) -> list[str] | None:
    """Each way through a regular expression that is made of text, `.*` and plain alternatives."""
    patterns, position = [""], 0
    while position < len(regex):
        piece = _PIECE.match(regex, position)
        if not piece or not (choices := _choices(piece)):
            return None
        patterns = [start + end for start, end in itertools.product(patterns, choices)]
        if len(patterns) > _MOST_PATTERNS:
            return None
        position = piece.end()
    return patterns


def _choices(piece: "re.Match[str]") -> list[str] | None:
    """The patterns that one piece of a regular expression stands for."""
    if piece["anything"]:
        return ["*"]
    if piece["group"] is None:
        return list(piece["characters"] or piece["literal"])
    choices = []
    for branch in piece["group"].split("|"):
        patterns = _expanded(branch)
        if not patterns:
            return None
        choices += patterns
    return choices
