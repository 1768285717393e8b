"""As much of a shell script as it takes to find its options. Nothing is expanded or run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from runner.importers.items import without_rulers

_TOKEN = re.compile(
    r"""(?P<comment>\#.*) | (?P<end>[\n;]|&&|\|\|?) | \\\n
      | (?P<word>(?:"(?:\\[\s\S]|[^"\\])*" | (?<![A-Za-z]{2})'[^']*' | \\. | [^\s;|&()\\])+)""",
    re.VERBOSE,
)
_QUOTED = re.compile(r"""(["'])(.*?)\1""", re.DOTALL)
_OPENS, _BRANCHES, _CLOSES = ("if", "case"), ("elif", "else"), ("fi", "esac")


@dataclass(frozen=True)
class Word:
    text: str
    """Without its quotes."""
    line: int
    command: int
    """Words of one command share this number."""
    branches: tuple[int, ...]
    """The branches of `if` and `case` that it stands in, the outermost first."""
    comment: str
    """The one beside it, or else the one above it."""


class Script:
    def __init__(self, text: str, options: "re.Pattern[str]") -> None:
        """A quoted text that holds `options`, as in `OPTS="--ignore a.py"`, is read as words."""
        self._options = options
        self.comments: dict[int, str] = {}
        tokens = list(self._tokens(text, 1))
        used = {line for kind, _, line in tokens if kind == "word"}
        self._above = self._comments_above(used, text.count("\n") + 1)
        self.words = list(self._words(tokens))

    def _tokens(self, text: str, line: int) -> Iterator[tuple[str, str, int]]:
        position = 0
        for match in _TOKEN.finditer(text):
            line += text.count("\n", position, match.start())
            position, token = match.start(), match[0]
            bare = _QUOTED.sub(r"\2", token)
            if match.lastgroup == "comment":
                self.comments[line] = token.lstrip("# \t").strip()
            elif bare != token and re.search(r"\s", bare) and self._holds_options(token):
                yield from self._tokens(re.sub(r"^\w+\+?=", "", bare).replace('\\"', '"'), line)
            elif match.lastgroup:
                yield match.lastgroup, bare.replace("\\\n", " "), line

    def _holds_options(self, token: str) -> bool:
        return any(self._options.search(quoted[2]) for quoted in _QUOTED.finditer(token))

    def _comments_above(self, used: set[int], lines: int) -> dict[int, str]:
        """A comment covers the lines below it, up to an empty line or the next comment."""
        above, current = {}, ""
        for line in range(1, lines + 1):
            comment = self.comments.get(line)
            if line in used:
                above[line] = current
            elif comment is None or self._options.search(comment):
                current = ""
            else:
                current = f"{'' if line - 1 in used else current} {without_rulers(comment)}"
        return above

    def _words(self, tokens: list[tuple[str, str, int]]) -> Iterator[Word]:
        branches: list[int] = []
        command, last = 0, "\n"
        for number, (kind, text, line) in enumerate(tokens, 1):
            is_keyword = number == command + 1
            if kind == "end":
                command = number
                if branches and text == last == ";":
                    branches[-1] = number
            elif is_keyword and text in _OPENS:
                branches.append(number)
            elif is_keyword and text in _BRANCHES:
                branches[-1:] = [number]
            elif is_keyword and text in _CLOSES:
                del branches[-1:]
            else:
                after_test = command and tokens[command - 1][1] in ("&&", "||")
                after_test = after_test and tokens[command - 2][1] in ("]", "]]")
                where = (*branches, command) if after_test else tuple(branches)
                yield Word(text, line, command, where, self.comments.get(line) or self._above[line])
            last = text
