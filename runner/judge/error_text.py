"""The part of a failure's message that an entry's `error` can rely on."""

import re
from collections.abc import Sequence

from runner.model.messages import headline
from runner.model.records import CLEAN_FAILURES, Attempt

# Paths, addresses, numbers, random names, and characters that JUnit spells differently.
_VOLATILE = re.compile(
    r"(?<![\w.])(?:[A-Za-z]:\\|/)[^\s:'\"]+|\b0x[0-9a-fA-F]+"
    r"|(?<![A-Za-z_\d])-?\d[\d.,]*(?:e[-+]?\d+)?"
    r"|\b(?=[a-z_]*\d)(?:tmp\w+|[0-9a-z]{12,})\b|#x[0-9A-F]+|[^ -~]"
)
_LONGEST_ERROR = 120


def stable_error(message: str) -> str:
    """A part of a message's first line that will be the same next time."""
    pieces = [
        piece.strip(" ,:;([{='\"").lstrip(")]} ")
        for piece in _VOLATILE.split(headline(message)[:1000])
    ]
    first, longest = pieces[0], max(pieces, key=len)
    # The first piece has the exception's type, but may have little else.
    best = first if len(first.partition(": ")[2]) >= 12 or len(longest) < 20 else longest
    return best[:_LONGEST_ERROR].strip() if len(best) > 3 else ""


def steady_errors(attempts: Sequence[Attempt]) -> tuple[str, ...] | None:
    """If all attempts fail cleanly and alike: an `error` for each failing part, or none at all."""
    if not attempts or any(attempt.outcome not in CLEAN_FAILURES for attempt in attempts):
        return None
    errors = tuple(dict.fromkeys(map(stable_error, attempts[-1].messages)))
    messages = (message for attempt in attempts for message in attempt.messages)
    if not all(any(error in message for error in errors) for message in messages):
        return None
    return errors if all(errors) else ()
