"""Causes: the line that says why a result needs attention, and which of such lines are the same.

One missing feature can fail the tests of many operators, with messages that differ only in the
operator's name. So causes are compared with `<op>` in place of that name.
"""

import functools
import re
from collections import Counter
from collections.abc import Iterable

from runner.judge.fingerprint import fingerprint
from runner.judge.results import Result
from runner.judge.verdict import Status
from runner.model.behaviour import has_passed
from runner.model.messages import LONGEST_HEADLINE, headline
from runner.model.records import Outcome, that_count
from runner.model.shortcuts import named

ANY_OPERATOR = "<op>"

# PyTorch's two ways to name an operator: `aten::erf.out`, and `"erf_cpu" not implemented for`.
_KERNEL = re.compile(r'\b(?:aten|prims)(?:::|\.)\w+(?:\.\w+)?|(?<=")\w+(?=" not implemented for)')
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


def cause_of(result: Result) -> str:
    attempt = result.evidence
    if result.status is Status.MISSING and result.id == result.id.file:
        return "a whole file has no result"
    if result.status is Status.MISSING or attempt is None:
        return result.id.file
    if attempt.outcome is Outcome.EXPECTED_FAILURE:
        return "fails as PyTorch expects, but the table says pass"
    cause = headline(attempt.message) or attempt.outcome.value.replace("_", " ")
    if shortcuts := result.shortcuts_to_blame:
        verb = "passes" if has_passed(that_count(result.attempts)[0]) else "fails"
        return f"{verb} only with {named(shortcuts)}: {cause}"
    return cause


@functools.lru_cache(maxsize=4096)
def without_operator(text: str, op: str = "") -> str:
    """The text with `<op>` in place of each operator's name. `op` is the failing test's own."""
    text = _KERNEL.sub(ANY_OPERATOR, text)
    words = [word.strip("_") for word in op.split(".") if word not in _NAMESPACES]
    mentioned = [word for word in words if word and word in text]
    if not mentioned:
        return text

    def replacement(match: re.Match[str]) -> str:
        name = match[0]
        # With `_` around each of its parts, `torch.erf_out` has the word `erf`, and `erfc` has not.
        parts = "_" + name.replace(".", "_").replace(":", "_") + "_"
        is_operator = any(f"_{word}_" in parts for word in mentioned)
        return ANY_OPERATOR if is_operator and name not in _EVERYDAY_WORDS else name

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
    first, op = next(iter(counts))
    if all(fingerprint(text) == fingerprint(first) for text, _ in counts):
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
