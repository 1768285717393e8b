"""A failure's fingerprint: its message, less whatever changes each time that it happens.

Numbers become `{n}`. Folders, temporary names and hashes become a gap:

    RuntimeError: cannot load /tmp/tmpk3x9q2ab/kernel.so after 3 tries
    RuntimeError: cannot load /…kernel.so after {n} tries

Two failures are the same if their fingerprints are equal. The `error` that `add` writes is a
stretch of the fingerprint between two gaps.
"""

import functools
import re

from runner.model.error_pattern import ANY_NUMBER, NUMBER
from runner.model.messages import LONGEST_HEADLINE, headline
from runner.secrets.text import MASK_IN_MESSAGES

GAP = "\N{HORIZONTAL ELLIPSIS}"
"""In a fingerprint: text that changes and is no number. An `error` cannot reach across it."""

_PATH = re.compile(
    r"(?<![\w.:/)\]])(?P<root>/|[A-Za-z]:\\)(?=[\w.])"
    r"(?:(?<=\\)[^\n:'\",()<>]*\\)?"  # On Windows, folders often have a space.
    r"(?:[^\s:'\",()<>]*[/\\])?"
    r"(?P<name>[^\s:'\",()<>]*)"
)
_FILE_NAME = re.compile(r"[\w+-]+\.[A-Za-z][\w.]*")
_NUMBER_IN_TEXT = re.compile(rf"(?:(?<![\w])|(?<=_)(?=[0-9a-f]{{4}})){NUMBER}")
# The other sizes of a shape such as `3x4x5`. A random name may have `3x4` in it too, and is none.
_REST_OF_A_SHAPE = re.compile(rf"(?<={re.escape(ANY_NUMBER)})(?:x\d+(?:\.\d+)?)+")
_CHANGING_TEXT = re.compile(
    r"(?<=(?<![A-Za-z])tmp)(?:[a-z0-9_]{8}\b|[a-z_]*\d\w*)"  # the rest of a temporary name
    # A random name, such as one of Inductor's hashes. A word like `convtranspose2d` is none.
    r"|(?<![^\W_])(?:(?=[a-z]*\d+[a-z]+\d)[a-z0-9]{12,}|[a-z0-9]{32,})(?![^\W_])"
    r"|#x[0-9A-F]+|[^ -~\u00a0-\u2027\u2070-\ud7ff]"  # what JUnit spells in another way
    rf"|{MASK_IN_MESSAGES}"
)
_EXCEPTION_TYPE = re.compile(
    r"[\w.]*(?:Error|Exception|Exit|Interrupt|Warning):?|(?:\w+\.)+[A-Z]\w+:?|[A-Z]\w+:"
)
# The words that many errors start with: a type, and those of each failed check of c10 or Gloo.
_PREAMBLE = re.compile(rf"(?:(?:{_EXCEPTION_TYPE.pattern})(?!\w) *)?(?:\[enforce fail at)?")
_WORD = re.compile(r"[^\W\d]{2}")
_AROUND_A_GAP = re.compile(rf"[ ,:;=]*[(\[<'\"]*(?:/|tmp)?{GAP}[)\]>'\"]*[ ,:;.]*")
# A fingerprint is shorter than a stored headline, so that longer numbers push nothing out of it.
_LONGEST_FINGERPRINT = 240
_LONGEST_WHOLE_ERROR, _SHORTENED_ERROR = 200, 120


@functools.lru_cache(maxsize=4096)
def fingerprint(message: str) -> str:
    """A message's headline, with `{n}` for each number, and a gap for all else that changes."""
    line = headline(message)[:LONGEST_HEADLINE]
    line = _PATH.sub(_without_folders, line)
    line = _NUMBER_IN_TEXT.sub(ANY_NUMBER, line)
    line = _REST_OF_A_SHAPE.sub(lambda sizes: f"x{ANY_NUMBER}" * sizes[0].count("x"), line)
    line = _CHANGING_TEXT.sub(GAP, line)
    return _first_words(line, _LONGEST_FINGERPRINT)


def _without_folders(path: re.Match[str]) -> str:
    """Only a file's name says what went wrong. A name with no extension is often a random one."""
    name = path["name"] if _FILE_NAME.fullmatch(path["name"]) else ""
    root = "/" if path["root"] == "/" else ""
    return root + GAP + name


@functools.lru_cache(maxsize=4096)
def stable_error(message: str) -> str:
    """An `error` that allows this failure again, and as few others as possible.

    It is only an exception's type if the message has nothing else.
    """
    line = fingerprint(message)
    if error := longest_stretch(line):
        return error
    start = line.partition(GAP)[0].strip()  # such as `FileNotFoundError: /`
    if start and not is_only_a_type(start):
        return _first_words(start, _SHORTENED_ERROR)
    return _first_words(headline(message), _SHORTENED_ERROR)


def longest_stretch(line: str) -> str:
    """The part of a fingerprint between two gaps that says most. Empty if none says anything."""
    stretches = []
    for stretch in _AROUND_A_GAP.split(line):
        is_specific = _WORD.search(stretch) and not is_only_a_type(stretch)
        if is_specific and _length_after_preamble(stretch):
            stretches.append(stretch.strip())
    longest = max(stretches, key=_length_after_preamble, default="")
    if len(longest) > _LONGEST_WHOLE_ERROR:
        return _first_words(longest, _SHORTENED_ERROR)
    return longest


def is_only_a_type(error: str) -> bool:
    """Whether an `error` names an exception's type and nothing else, and so excuses too much."""
    return _EXCEPTION_TYPE.fullmatch(error.strip()) is not None


def _length_after_preamble(stretch: str) -> int:
    return len(_PREAMBLE.sub("", stretch, count=1))


def _first_words(text: str, limit: int) -> str:
    """Shorten a text at a space if one is near the limit, and never in the middle of a `{n}`."""
    if len(text) <= limit:
        return text
    start = text[: limit + 1]
    words = start.rpartition(" ")[0]
    if len(words) > limit // 2:
        return words.rstrip()
    return start.removesuffix("{n").removesuffix("{")
