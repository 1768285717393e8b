"""As much of a shell script as it takes to find its options. Nothing is expanded or run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from runner.importers.items import without_rulers

_TOKEN = re.compile(
    r"""(?P<comment>\#.*) | (?P<end>[\n;]|&&|\|\|?) | \\\n
      | (?P<word>(?:"(?:\\[\s\S]|[^"\\])*" | (?<![A-Za-z]{2})'[^']*' | \\. | [^\s;|&()\\])+)""",
    re.VERBOSE,
)
_QUOTED = re.compile(r"""(["'])(.*?)\1""", re.DOTALL)
_ASSIGNMENT = re.compile(r"\s*(?:export\s+|local\s+)?(\w+)\+?=")
_OPENS, _BRANCHES, _CLOSES = ("if", "case"), ("elif", "else"), ("fi", "esac")


class _Token(NamedTuple):
    text: str
    line: int
    ends_command: bool
    """Whether it is a separator, such as `;`, and not a word."""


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
        """By line."""
        self._lines = text.split("\n")
        tokens = list(self._tokens(text, line=1))
        with_words = {token.line for token in tokens if not token.ends_command}
        self._comment_above = self._comments_above(with_words)
        self.words = list(self._words(tokens))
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
                value = re.sub(r"^\w+\+?=", "", bare).replace('\\"', '"')
                yield from self._tokens(value, line)
            elif match.lastgroup:
                yield _Token(bare.replace("\\\n", " "), line, ends_command=match.lastgroup == "end")

    def _holds_options(self, token: str) -> bool:
        return any(self._options.search(quoted[2]) for quoted in _QUOTED.finditer(token))

    def _comments_above(self, with_words: set[int]) -> dict[int, str]:
        """A comment covers the lines below it, up to an empty line or the next comment."""
        above, current = {}, ""
        for line in range(1, len(self._lines) + 1):
            comment = self.comments.get(line)
            if line in with_words:
                above[line] = current
            elif comment is None or self._options.search(comment):
                current = ""  # The line is empty, or an option that is commented out.
            else:
                so_far = "" if line - 1 in with_words else current
                current = f"{so_far} {without_rulers(comment)}"
        return above

    def _words(self, tokens: list[_Token]) -> Iterator[Word]:
        """The words, each with its command and its branches.

        A command or a branch is known by the number of the token that starts it.
        """
        branches: list[int] = []
        command, previous = 0, "\n"
        for number, (text, line, ends_command) in enumerate(tokens, 1):
            is_first_word = number == command + 1
            if ends_command:
                command = number
                if branches and text == previous == ";":  # `;;` starts the next branch of a `case`.
                    branches[-1] = number
            elif is_first_word and text in _OPENS:
                branches.append(number)
            elif is_first_word and text in _BRANCHES:
                branches[-1:] = [number]  # A slice, as an excerpt may lack the `if`.
            elif is_first_word and text in _CLOSES:
                del branches[-1:]
            else:
                own_branch = [command] if _follows_a_test(tokens, command) else []
                comment = self.comments.get(line) or self._comment_above[line]
                yield Word(text, line, command, (*branches, *own_branch), comment)
            previous = text


def _follows_a_test(tokens: list[_Token], command: int) -> bool:
    """Whether a command runs only on a condition, as in `[ "$ARM" ] && command`."""
    if command < 2:
        return False
    last_word, separator = tokens[command - 2 : command]
    return last_word.text in ("]", "]]") and separator.text in ("&&", "||")


def _variable_of_each_line(lines: list[str]) -> list[str]:
    """The variable whose assignment starts last, on that line or above it."""
    variables, current = [], ""
    for line in lines:
        if assignment := _ASSIGNMENT.match(line):
            current = assignment[1]
        variables.append(current)
    return variables
