"""Reading the message of a failure."""

import re

LONGEST_HEADLINE = 300
"""How much of a headline is stored and compared."""

_EXCEPTION_LINE = re.compile(
    r"^(?:E +)?([\w.]+(?:Error|Exception|Exit|Interrupt)\b.*)", re.MULTILINE
)
# A first line that only says that the real error follows.
_WRAPPER = re.compile(
    r"(Process|Thread) \d+ exited with|process \d+ terminated with the|^Traceback"
    r"|Exception in worker process|^ImportError while importing"
    r"|^.{0,11}Caused by"  # OpInfo tests wrap the error in one that names the sample
)
# The next line that has any text, unless it starts a traceback or PyTorch's hint.
_SEQUEL = re.compile(r'(?:\s|E\s)*(?!E\s|To execute this test|Traceback |File ")(\S.*)')
# PyTorch appends a hint with the test's name to a message. A KeyError shows it all on one line.
_QUOTED_HINT = re.compile(r"\\n\\nTo execute this test.*?(?=['\"]?$)")


def headline(message: str) -> str:
    """The line that says what went wrong. In a traceback, that is not the first.

    A line that ends with a colon goes on in the next, as in each of NumPy's assertions.
    """
    text = message[:20_000].strip()
    first = text.partition("\n")[0]
    if _WRAPPER.search(first) and (wrapped := _EXCEPTION_LINE.search(text, len(first))):
        text = text[wrapped.start(1) :]
    line, _, rest = text.partition("\n")
    line = line.strip()
    if line.endswith(":") and (sequel := _SEQUEL.match(rest)):
        line = f"{line} {sequel[1]}"
    return _QUOTED_HINT.sub("", line.strip(), count=1).strip()


def without_exceptions(message: str) -> str:
    """The message less the line of each Python exception that it quotes."""
    return _EXCEPTION_LINE.sub("", message)
