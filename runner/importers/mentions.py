"""Finding node ids in free text, each with what its line says about it."""

import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from runner.model.ids import TestId
from runner.model.selectors import Selector
from runner.pytorch.roots import suite_file

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# A test's name may hold spaces and commas inside brackets. Outside them, a comma may also start
# the next id.
_BRACKETS = r"\[(?:[^\[\]\n]|\[[^\[\]\n]*\])*\]"
_NAME = rf"\w(?:{_BRACKETS}|<[^<>\n]*>|\([^()\n]*\)|,(?![\w/]+\.py::)|[^\s\[\]<>(),'\"`|])*"
_NODE_ID = re.compile(rf"(?<![\w./\\-])(?P<path>[\w./\\-]+\.py)::(?P<rest>{_NAME})")
_UNITTEST = re.compile(r"\b(?P<test>test\w*) \((?:\w+\.)+?(?P<cls>\w+)(?:\.(?P=test))?\)")
# Typing slips in the `::` after a file or a class: a stray space, one colon, or a dot.
_SLIPS = [
    re.compile(rf"({before}) ?(?:: ?: ?(?=\w)|:(?=[Tt]est)|\.(?=test))")
    for before in (r"\.py", r"::[A-Z]\w*")
]
_COMMENT = re.compile(r"(?:^|\s)#+(?![\d#\[])\s*")
_MESSAGE = re.compile(r"\s+-\s+(.+)")

# A result can stand before an id, after it, or alone on a later line. unittest and tables spell it
# in small letters, and run_test.py has a heading for a list of ids.
_FAILED = r"(?:SUB)?FAIL(?:ED)?|ERROR"
_OTHER = r"(?:SUB)?(?:PASS(?:ED)?|SKIP(?:PED)?|XFAIL)|XPASS|RERUN"
_WORDS = rf"(?P<failed>{_FAILED})|{_OTHER}"
_RESULT_BEFORE = re.compile(
    rf"\b(?:{_WORDS})(?: CONSISTENTLY)?\b(?:\[.*\]|\(.*\))?(?: [\[(].*[\])])?\W*$"
)
_RESULT_AFTER = re.compile(rf"(?<![^\s|*`(\[])(?:{_WORDS})(?![^\s|*`,()\[\]])")
_RESULT_IN_WORDS = re.compile(
    r"(?i)\W*(?:(?P<failed>failed|error)|passed|ok|skipped(?: ['\"].*)?|expected failure"
    r"|unexpected success)(?: \([\d.]+s\))?\s*(?:$|[|)])"
)
_RESULT_OF_A_LIST = re.compile(r"tests failed (?:(?P<failed>consistently)|and then succeeded)")
_RESULT_ALONE = re.compile(rf"(?:\S+Z )?(?:{_WORDS})(?: +\[[\d.s% ]+\])*\s*")
# How Python, a shell, pytest-timeout and run_test.py say that a process has ended.
_DEATH = re.compile(
    r"(?:Fatal Python error|Windows fatal exception): .*|Segmentation fault.*|\(core dumped\)"
    r"|\+{3} Timeout \+{3}|Command took >.*|Got exit code -?\d+.*|(?<=\d )failed!.*"
)
_LINE_PREFIX = re.compile(r"(?:.*\d\d:\d\d[\d:.,]*Z?\]?)?\s*")
BANNER = re.compile(r"=== .+ ===")
# What may follow an id in brackets without being its parameters: a time, a share or a variant.
_NO_PARAMETER = re.compile(r" \[(?:[\d.]+s| *\d+%|dist-[\w-]+)\]")


class LoggedResult(Enum):
    FAILED = "failed"
    OTHER = "passed, skipped, expected to fail, or to be run again"


@dataclass(frozen=True)
class Mention:
    """One id in a text."""

    selector: Selector
    line: int
    result: LoggedResult | None
    comment: str
    """The error's message, or a comment beside the id."""
    flaw: str
    """Why the id cannot be taken as it stands, if it cannot."""
    stands_alone: bool
    """Whether its line has no other words, apart from a comment."""
    is_commented_out: bool
    is_quoted: bool
    """Whether the id is a string, as in a program."""
    starts_its_line: bool
    """Whether the id starts its line, as when pytest starts a test. A timestamp may come first."""

    @property
    def is_sound(self) -> bool:
        """Whether the id can be taken as it stands."""
        return not self.flaw and not self.is_commented_out

    @property
    def has_harmless_result(self) -> bool:
        return self.result is LoggedResult.OTHER


def without_colours(text: str) -> str:
    return _COLOUR.sub("", text)


def plain_lines(text: str) -> list[str]:
    return without_colours(text).replace("\xa0", " ").replace("\u200b", "").splitlines()


def find_mentions(text: str, roots: Sequence[Path] = ()) -> Iterator[Mention]:
    """Each id in a text. If its result comes on a later line, it is given again with that."""
    numbered = enumerate(plain_lines(text), 1)
    lines = [(number, line) for number, line in numbered if re.search(r"\w", line)]
    running = None  # The last test that was named, for as long as it has no result.
    for (number, line), (_, following) in itertools.pairwise([*lines, (0, "")]):
        for mention in _in_line(line, number, following, roots):
            yield mention
            running = None if mention.result else mention
        if running and (ended := _ended_by(line, running)):
            yield ended
            running = None
        elif BANNER.search(line):
            running = None


def _ended_by(line: str, running: Mention) -> Mention | None:
    """The running test with its result, if this line gives one.

    A test that prints something has its result on a later line. A test that dies never gets a
    result, so the next sign of a dead process counts as its failure.
    """
    if word := _RESULT_ALONE.fullmatch(line):
        return dataclasses.replace(running, result=_result(word))
    has_started = running.starts_its_line and not running.is_commented_out
    death = _DEATH.search(_COMMENT.split(line)[0]) if has_started else None
    if death and death[0] not in running.comment:
        return dataclasses.replace(running, result=LoggedResult.FAILED, comment=death[0])
    return None


def _in_line(line: str, number: int, following: str, roots: Sequence[Path]) -> Iterator[Mention]:
    """The ids in one line. `following` is the next line, on which a broken id may go on."""
    for slip in _SLIPS:
        line = slip.sub(r"\1::", line)
    matches = list(_NODE_ID.finditer(line)) if ".py::" in line else []
    matches = matches or list(_UNITTEST.finditer(line))
    if not matches:
        return
    before_ids = line[: matches[0].start()]
    result_of_all = _RESULT_OF_A_LIST.search(before_ids)
    result_before = _result_at_end_of(before_ids)
    if result_before and _MESSAGE.match(line, matches[0].end()):
        del matches[1:]  # Any other id on the line belongs to the error's message.

    for match, next_match in zip(matches, [*matches[1:], None], strict=True):
        before = line[: match.start()]
        end = next_match.start() if next_match else len(line)
        after, comment = _split_off_comment(line[match.end() : end])
        is_quoted = before.endswith(("'", '"'))
        result = result_of_all or result_before or _RESULT_IN_WORDS.match(after)
        if not result and not is_quoted:  # After a string, such a word is part of its reason.
            result = _RESULT_AFTER.search(after)
        message = _MESSAGE.match(after)
        selector = _selector(match, roots)
        yield Mention(
            selector=selector,
            line=number,
            result=_result(result) if result else None,
            comment=comment or (message[1].strip() if message else ""),
            flaw=_flaw(match[0], selector, after, "" if next_match else following),
            stands_alone=not re.search("[A-Za-z]", before_ids + after.partition(" - ")[0]),
            is_commented_out=bool(_COMMENT.search(before)),
            is_quoted=is_quoted,
            starts_its_line=bool(_LINE_PREFIX.fullmatch(before)),
        )
        if result_before:  # The next id's result stands before it too.
            result_before = _result_at_end_of(after)


def _result_at_end_of(text: str) -> "re.Match[str] | None":
    return _RESULT_BEFORE.search(text[-300:])


def _split_off_comment(text: str) -> tuple[str, str]:
    """The text that follows an id, and its `#` comment."""
    code, *comments = _COMMENT.split(text, maxsplit=1)
    comment = comments[0] if comments else ""
    if re.fullmatch(r"\W*test\S*", comment):  # `Class #test_x` is a damaged id.
        code += comment
    return code, comment


def _result(match: "re.Match[str]") -> LoggedResult:
    return LoggedResult.FAILED if match["failed"] else LoggedResult.OTHER


def _selector(match: "re.Match[str]", roots: Sequence[Path]) -> Selector:
    if match.re is _UNITTEST:
        return Selector("*", match["cls"], match["test"])
    rest = match["rest"].rstrip(".,;:~\u2026").removesuffix("**")
    return Selector.of(TestId(f"{suite_file(match['path'], roots)}::{rest}").without_addresses())


def _flaw(text: str, selector: Selector, rest: str, following: str) -> str:
    """Why an id cannot be trusted, or nothing.

    `text` is the id as it is written, `rest` the rest of its line, and `following` the next line.
    """
    bare = re.sub(r"\[.*\]|<.*>|\{(device|DEVICE)\}", "", selector.name)
    if "~~" in text or rest.startswith("~~"):
        return "is struck out"
    if text.endswith(("::", "...", "\u2026")) or rest.startswith(("[", " ::", " _")):
        return "is cut short"
    if ".*" in text or "@regexp" in text + rest:
        return "looks like a regular expression; write * for any text"
    if re.search(r"[/{}]", bare):
        return "is shorthand for several tests; write each one out"
    if rest.startswith(" [") and not _NO_PARAMETER.match(rest) and not _RESULT_AFTER.match(rest, 2):
        return "may have lost its parameters; delete the space before ["
    if not selector.cls and not bare.startswith("test"):
        is_split = re.search(r"\btest|::", rest) or re.match(r"\W*test(?!\S*\.py\b)", following)
        if is_split or not re.fullmatch(r"[\w*]+(\.[A-Z]\w*)*", bare):
            return "would be a whole class, but a test seems to be meant; write FILE::CLASS::TEST"
    return ""
