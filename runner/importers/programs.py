"""Telling a list from a program that no importer understands.

A program may skip each of its tests on some machines only. Picking the ids out of it would skip
them all everywhere, so it is refused.
"""

import re
from collections.abc import Sequence

from runner.importers.items import excerpt
from runner.importers.mentions import Mention
from runner.support.errors import UserError

_CODE = re.compile(
    r"""\s*(?: (?:export\s)?[\w.-]+\s*[+:?]?=               # an assignment
             | (?:-\s)?["']?[a-z_][\w-]*["']?:(?:\s|$)      # a key, as in YAML
             | \[[^\]]*[A-Za-z][^\]]*\](?!\()               # a section, or a condition in brackets
             | (?:if|case|ifeq|ifneq|ifdef|ifndef)\b
             | \{% )""",
    re.VERBOSE,
)
_CHECKBOX = re.compile(r"^\s*\[[xX]\]")
_HEADING = re.compile(r"[^#]*\w\W*:\W*")
_CONDA_SELECTOR = re.compile(r"\S\s+#\s*\[[a-z][^\]]*\]\s*$")
# The conditions of the languages that hold pytest's options, other than the shell's own.
_FOREIGN_CONDITION = re.compile(
    r"""\blib\.optional                                     # Nix
      | \{%-?\s*if\b                                        # Jinja
      | ^\s*if(?:n?eq|n?def)\b                              # make
      | ^\s*(?:-\s)?(?:if|when|condition):                  # the steps of a CI system
      | ^\s+(?!run|script|command)[\w!,-]+:\s+pytest\b      # the factors of tox
      | ["'\]]\s+if\s.+\selse\s                             # Python""",
    re.VERBOSE,
)


def require_a_list(name: str, lines: Sequence[str], mentions: Sequence[Mention]) -> None:
    """Refuse ids that stand in code, or under several headings."""
    live = [mention for mention in mentions if not mention.is_commented_out]
    with_just_ids = {mention.line for mention in live if mention.stands_alone}
    has_strings = any(mention.is_quoted for mention in live)
    headings = 0
    for number, line in enumerate(lines, 1):
        if line.lstrip().startswith("#") or not re.search("[A-Za-z]", line):
            continue
        if _CONDA_SELECTOR.search(line):
            raise _refusal(name, number, line, "ids")
        if number not in with_just_ids:
            if _HEADING.fullmatch(line) and "::" not in line:
                headings += 1
            if has_strings or headings > 1 or _CODE.match(_CHECKBOX.sub("", line)):
                raise _refusal(name, number, line, "ids")


def require_a_shell_script(name: str, lines: Sequence[str]) -> None:
    """Refuse options that stand among conditions which only another language can read."""
    for number, line in enumerate(lines, 1):
        is_comment = line.lstrip().startswith("#")
        if not is_comment and (_FOREIGN_CONDITION.search(line) or _CONDA_SELECTOR.search(line)):
            raise _refusal(name, number, line, "options")


def _refusal(name: str, number: int, line: str, items: str) -> UserError:
    return UserError(
        f"{name}:{number}: '{excerpt(line)}' may decide where tests are skipped, and no importer "
        f"understands it; copy the {items} for one kind of machine into a file of their own, one "
        "on each line, and import that file with its condition, such as --when os=macos"
    )
