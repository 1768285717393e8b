"""Steps on top of a fingerprint: one cause for many operators, one `error` for many attempts."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from runner.judge.fingerprint import GAP, fingerprint, longest_stretch, stable_error
from runner.model.error_pattern import matches
from runner.model.messages import LONGEST_HEADLINE, headline
from runner.model.records import ABNORMAL_ENDS, CLEAN_FAILURES, FAILURES, Attempt, Outcome

ANY_OPERATOR = "<op>"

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


def same_cause(cause: str, op: str = "") -> str:
    """A key that is equal for the same error, even if the messages name different operators."""
    return fingerprint(without_operator(cause[: 2 * LONGEST_HEADLINE], op))


def cause_label(causes: Iterable[tuple[str, str]]) -> str:
    """What to call a group of messages that have one cause, each given with its test's operator.

    It is the first message, with `<op>` in it if the messages name different operators. If nearly
    all of them name one kernel, that kernel is what needs a fix, so the label names it too.
    """
    counts = Counter(causes)
    (first, op), *others = counts
    if all(fingerprint(text) == fingerprint(first) for text, _ in others):
        return first
    label = without_operator(first, op)
    kernels = Counter[str]()
    for (text, _), number in counts.items():
        if mention := _KERNEL.search(text[:LONGEST_HEADLINE]):
            kernels[mention[0]] += number
    for kernel, number in kernels.most_common(1):
        if number >= _NEARLY_ALL * counts.total():
            return label.replace(ANY_OPERATOR, f"<op, mostly {kernel}>", 1)
    return label


@functools.lru_cache(maxsize=4096)
def shared_error(message: str, op: str = "") -> str:
    """Like `stable_error`, but it is also the same when another operator fails in this way."""
    cause = same_cause(headline(message), op)
    if ANY_OPERATOR not in cause:
        return stable_error(message)
    return longest_stretch(cause.replace(ANY_OPERATOR, GAP))


def shared_errors(attempts: Sequence[Attempt], op: str) -> tuple[str, ...]:
    """The `steady_errors` that another operator's failure would have too, if there are any."""
    return steady_errors(attempts, functools.partial(shared_error, op=op)) or ()


def steady_errors(
    attempts: Sequence[Attempt], error_of: Callable[[str], str] = stable_error
) -> tuple[str, ...] | None:
    """An `error` for each way in which the attempts fail, if they all fail cleanly and alike.

    Empty if some failure has no message. None if the attempts differ, crash or pass.
    """
    if not attempts or any(attempt.outcome not in CLEAN_FAILURES for attempt in attempts):
        return None
    errors = tuple(dict.fromkeys(map(error_of, attempts[-1].messages)))
    for attempt in attempts[:-1]:
        for message in attempt.messages:
            if not any(matches(error, message) for error in errors):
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
        errors += map(stable_error, messages)
    return tuple(dict.fromkeys(filter(None, errors)))
