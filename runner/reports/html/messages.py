"""The parts of a long message that a page has room for."""

import re

from runner.support.text import count

_START, _BEFORE_THE_RAISE, _END = 1000, 2000, 3000
"""How many characters of a long message are kept at each of these places."""
_FIRST_TRACEBACK = re.compile(r"Traceback \(most recent call last\):\n(?: .*\n)+.*")
_HINT = re.compile(r"To execute this test, run .*\n.*\n+This message can be suppressed.*")
_OUTER_FRAMES = re.compile(r'(?:  File ".*\n(?:    .*\n)*)+(?=  File ")')


def searchable(message: str) -> str:
    """A message without what most tests share: the outer frames, and PyTorch's hint."""
    return abridged(_OUTER_FRAMES.sub("", _HINT.sub("", message)))


def abridged(message: str) -> str:
    """A message's start, the frame that raised, and its end. Each cut is marked.

    In a chain of exceptions, the frame that raised is the last one of the first traceback. A
    crash's stack has that frame on top, so there the start is kept for longer.
    """
    if len(message) <= _START + _BEFORE_THE_RAISE + _END:
        return message
    traceback = _FIRST_TRACEBACK.search(message)
    raised = traceback.end() if traceback else _START + _BEFORE_THE_RAISE
    spans = [(0, _START), (raised - _BEFORE_THE_RAISE, raised), (len(message) - _END, len(message))]
    return _only(spans, message)


def _only(spans: list[tuple[int, int]], message: str) -> str:
    """These stretches of a message, which may overlap. Each shrinks to whole lines if it can."""
    pieces = []
    kept_until = 0
    for start, end in sorted((max(start, 0), end) for start, end in spans):
        if start > kept_until:
            if (first_break := message.find("\n", start, end - 1)) >= 0:
                start = first_break + 1
            pieces.append(f"\n[{count(start - kept_until, 'character')} cut here]\n")
        else:
            start = kept_until
        if end < len(message) and (last_break := message.rfind("\n", start + 1, end + 1)) > 0:
            end = last_break
        pieces.append(message[start:end])
        kept_until = max(kept_until, end)
    return "".join(pieces)
