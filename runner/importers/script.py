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
_ASSIGNMENT = re.compile(r"\s*(?:export\s+|local\s+)?(\w+)\+?=")
_OPENS, _BRANCHES, _CLOSES = ("if", "case"), ("elif", "else"), ("fi", "esac")


_Token = tuple[str, str, int]
"""A kind, which is `word` or `end`, the text, and the line."""


@dataclass(frozen=True)
class Word:
    text: str
    """The word without its quotes."""
    line: int
    command: int
    """Words of one command share this number."""
    branches: tuple[int, ...]
    """The branches of `if` and `case` that the word stands in, the outermost first."""
    comment: str
    """The comment beside the word, or else the comment above it."""

    def runs_whenever(self, branches: tuple[int, ...]) -> bool:
        """Whether a command that stands in `branches` cannot be reached without this word."""
        return branches[: len(self.branches)] == self.branches


class Script:
    def __init__(self, text: str, options: "re.Pattern[str]") -> None:
        """A quoted text that holds `options`, as in `OPTS="--ignore a.py"`, is read as words."""
        self._options = options
        self.comments: dict[int, str] = {}
        tokens = list(self._tokens(text, 1))
        used = {line for kind, _, line in tokens if kind == "word"}
        self._above = self._comments_above(used, text.count("\n") + 1)
        self.words = list(self._words(tokens))
        self._lines = text.split("\n")
        self._variables = _variable_of_each_line(self._lines)
        self._uses: dict[str, list[Word]] = {}

    def uses_of_variable_with(self, word: Word) -> list[Word]:
        """The words that expand the variable which holds `word`, other than to add to it."""
        if not (variable := self._variables[word.line - 1]):
            return []
        if variable not in self._uses:
            self._uses[variable] = self._uses_of(variable)
        return self._uses[variable]

    def _uses_of(self, variable: str) -> list[Word]:
        expansion = re.compile(rf"\$\{{?{variable}\b")
        uses = []
        for other in self.words:
            if expansion.search(other.text):
                assignment = _ASSIGNMENT.match(self._lines[other.line - 1])
                if not assignment or assignment[1] != variable:
                    uses.append(other)
        return uses

    def _tokens(self, text: str, line: int) -> Iterator[_Token]:
        """The words and the ends of commands, from `line` on. Comments go to `self.comments`."""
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

    def _words(self, tokens: list[_Token]) -> Iterator[Word]:
        """The words, each with its command and branches. Both are known by the number of the
        token that starts them."""
        branches: list[int] = []
        command, last = 0, "\n"
        for number, (kind, text, line) in enumerate(tokens, 1):
            is_keyword = number == command + 1
            if kind == "end":
                command = number
                if branches and text == last == ";":  # `;;` starts the next branch of a `case`.
                    branches[-1] = number
            elif is_keyword and text in _OPENS:
                branches.append(number)
            elif is_keyword and text in _BRANCHES:
                branches[-1:] = [number]
            elif is_keyword and text in _CLOSES:
                del branches[-1:]
            else:
                where = (*branches, command) if _follows_a_test(tokens, command) else (*branches,)
                yield Word(text, line, command, where, self.comments.get(line) or self._above[line])
            last = text


def _follows_a_test(tokens: list[_Token], command: int) -> bool:
    """Whether a command runs only on a condition, as in `[ "$ARM" ] && command`."""
    before = [text for _, text, _ in tokens[max(0, command - 2) : command]]
    return len(before) == 2 and before[0] in ("]", "]]") and before[1] in ("&&", "||")


def _variable_of_each_line(lines: list[str]) -> list[str]:
    """The variable whose assignment starts last, on that line or above it."""
    variables, current = [], ""
    for line in lines:
        if assignment := _ASSIGNMENT.match(line):
            current = assignment[1]
        variables.append(current)
    return variables
