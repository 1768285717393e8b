"""What stays the same in a failure's message: its cause, and the text for an entry's `error`."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from runner.model.messages import headline
from runner.model.records import ABNORMAL_ENDS, CLEAN_FAILURES, FAILURES, Attempt, Outcome
from runner.model.secrets import MASK_IN_MESSAGES

ANY_OPERATOR = "<op>"

_NUMBER = re.compile(r"\b0x[0-9a-f]+|(?<![\w.])-?\d[\d.]*(e[-+]?\d+)?|(?<=/tmp)\S+")
# Paths, addresses, numbers, random names, characters that JUnit spells differently, and secrets.
_VOLATILE = re.compile(
    r"(?<![\w.])(?:[A-Za-z]:\\|/)[^\s:'\"]+|\b0x[0-9a-fA-F]+"
    r"|(?<![A-Za-z_\d])-?\d[\d.,]*(?:e[-+]?\d+)?"
    r"|\b(?=[a-z_]*\d)(?:tmp\w+|[0-9a-z]{12,})\b|#x[0-9A-F]+|[^ -~]"
    rf"|{MASK_IN_MESSAGES}"
)
# An exception's type, and the words with which every failed check of c10 or Gloo starts.
_PREAMBLE = re.compile(r"[\w.]*(?:Error|Exception|Exit|Interrupt)\b:? *(?:\[enforce fail at)?")
# PyTorch's two ways to name an operator: `aten::erf.out`, and `"erf_cpu" not implemented for`.
_KERNEL = re.compile(r'\b(?:aten|prims)(?:::|\.)\w+(?:\.\w+)?|(?<=")\w+(?=" not implemented for)')
_KIND_OF_CRASH = re.compile(r"crash \((.+?)\)")
_QUALIFIED_NAME = re.compile(r"\w+(?:(?:\.|::)\w+)*")
_NAMESPACES = {"nn", "functional", "_refs"}
# These words of operators' names are also everyday words in messages, as in "Expected all tensors
# to be on the same device". They count as an operator only inside a longer name.
_EVERYDAY_WORDS = {
    *("T", "H", "all", "any", "to", "where", "empty", "equal", "full", "item", "view", "index"),
    *("bool", "byte", "char", "short", "int", "long", "half", "float", "double", "complex"),
    *("contiguous", "positive", "default", "other"),
}
_LONGEST_CAUSE, _LONGEST_ERROR = 300, 120
_ENOUGH_CHARACTERS = 12
_NEARLY_ALL = 0.9


@functools.lru_cache(maxsize=4096)
def without_operator(text: str, op: str = "") -> str:
    """The text with `<op>` in place of each operator's name. `op` is the failing test's own."""
    text = _KERNEL.sub(ANY_OPERATOR, text)
    words = [word.strip("_") for word in op.split(".") if word not in _NAMESPACES]
    if not (words := [word for word in words if word and word in text]):
        return text

    def replacement(match: re.Match[str]) -> str:
        pieces = f"_{match[0].replace('.', '_').replace(':', '_')}_"
        is_operator = any(f"_{word}_" in pieces for word in words)
        return ANY_OPERATOR if is_operator and match[0] not in _EVERYDAY_WORDS else match[0]

    return _QUALIFIED_NAME.sub(replacement, text)


def without_numbers(text: str) -> str:
    """The start of a message, with `N` in place of each number."""
    return _NUMBER.sub("N", text)[:_LONGEST_CAUSE]


def same_cause(cause: str, op: str = "") -> str:
    """A key that is equal for messages that differ only in numbers and in the operator's name."""
    return without_numbers(without_operator(cause[: 2 * _LONGEST_CAUSE], op))


def cause_label(causes: Iterable[tuple[str, str]]) -> str:
    """What to call a group of messages that have one cause, each given with its test's operator.

    It is the first message, with `<op>` in it if the messages name different operators. If nearly
    all of them name one kernel, that kernel is what needs a fix, so the label names it too.
    """
    counts = Counter(causes)
    (first, op), *others = counts
    plain = without_numbers(first[:_LONGEST_CAUSE])
    if all(without_numbers(text[:_LONGEST_CAUSE]) == plain for text, _ in others):
        return first
    label = without_operator(first, op)
    kernels = Counter[str]()
    for (text, _), number in counts.items():
        if found := _KERNEL.search(text[:_LONGEST_CAUSE]):
            kernels[found[0]] += number
    for kernel, number in kernels.most_common(1):
        if number >= _NEARLY_ALL * counts.total():
            return label.replace(ANY_OPERATOR, f"<op, mostly {kernel}>", 1)
    return label


@functools.lru_cache(maxsize=4096)
def stable_error(message: str) -> str:
    """A stretch of a message's headline that will be the same next time."""
    return _best_piece(headline(message)[:1000])


@functools.lru_cache(maxsize=4096)
def shared_error(message: str, op: str = "") -> str:
    """Like `stable_error`, but it is also the same when another operator fails in this way."""
    line = headline(message)[:1000]
    if (general := without_operator(line, op)) == line:
        return _best_piece(line)
    best = max(map(_best_piece, general.split(ANY_OPERATOR)), key=_telling_length)
    return best if _telling_length(best) else ""  # An exception's type alone allows too much.


@functools.lru_cache(maxsize=4096)
def _best_piece(line: str) -> str:
    """The most telling stretch between the volatile words of a line.

    The first stretch has the exception's type, so it is the best if it says enough besides.
    """
    pieces = [piece.strip(" ,:;([{='\"").lstrip(")]} ") for piece in _VOLATILE.split(line)]
    first, longest = pieces[0], max(pieces, key=_telling_length)
    says_enough = _telling_length(first) >= _ENOUGH_CHARACTERS
    best = first if says_enough or _telling_length(longest) < _ENOUGH_CHARACTERS else longest
    best = best if len(best) > 3 else longest
    return best[:_LONGEST_ERROR].strip() if len(best) > 3 else ""


def _telling_length(piece: str) -> int:
    """How much a piece says beyond the opening words that many errors share."""
    preamble = _PREAMBLE.match(piece)
    return len(piece) - (preamble.end() if preamble else 0)


def shared_errors(attempts: Sequence[Attempt], op: str) -> tuple[str, ...]:
    """The `steady_errors` that another operator's failure would have too, if there are any."""
    return steady_errors(attempts, functools.partial(shared_error, op=op)) or ()


def steady_errors(
    attempts: Sequence[Attempt], error_of: Callable[[str], str] = stable_error
) -> tuple[str, ...] | None:
    """An `error` for each way in which the attempts fail, if they all fail cleanly and alike.

    Empty if some failure has no stable text. None if the attempts differ, crash or pass.
    """
    if not attempts or any(attempt.outcome not in CLEAN_FAILURES for attempt in attempts):
        return None
    errors = tuple(dict.fromkeys(map(error_of, attempts[-1].messages)))
    messages = (message for attempt in attempts for message in attempt.messages)
    if not all(any(error in message for error in errors) for message in messages):
        return None
    return errors if all(errors) else ()


def errors_naming(attempts: Iterable[Attempt]) -> tuple[str, ...]:
    """An `error` for each way in which the attempts failed, such as `SIGSEGV` for a crash."""
    errors: list[str] = []
    for attempt in attempts:
        messages = attempt.messages if attempt.outcome in FAILURES else []
        if attempt.outcome in ABNORMAL_ENDS:
            kind = attempt.outcome is Outcome.CRASH and _KIND_OF_CRASH.match(messages[0])
            errors.append(kind[1] if kind else attempt.outcome.value)
            messages = messages[1:]
        for message in messages:  # A very short message is better than no `error` at all.
            pieces = _VOLATILE.split(headline(message)[:_LONGEST_ERROR])
            errors.append(stable_error(message) or max(map(str.strip, pieces), key=len))
    return tuple(dict.fromkeys(filter(None, errors)))
