"""Whether a command printed what a page shows."""

import platform
import re
import sys

# What differs from one run, or one machine, to the next.
_VARYING = re.compile(
    "|".join(
        [
            r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\dZ)?)?",
            r"\b\d[\d.]* (?:s|min)\b",
            r"logs/\d+\.log(?::\d+)?",
            r"\d+% busy",
            rf"x86_64|{platform.machine()}",
            rf"(?<![\d.])3\.(?:11|{sys.version_info.minor})\b",
        ]
    )
)


def shows(shown, printed):
    """Whether `shown` is `printed`, apart from what varies and what `...` has cut."""
    pattern = ""
    for line in _comparable_lines(shown):
        if line == "...":
            pattern += r"(?:.*\n)*?"
        elif line.endswith("..."):
            pattern += re.escape(line.removesuffix("...").rstrip()) + r".*\n"
        else:
            pattern += re.escape(line) + r"\n"
    text = "".join(f"{line}\n" for line in _comparable_lines(printed))
    return re.fullmatch(pattern, text) is not None


def _comparable_lines(text):
    """Without empty lines, nox's own lines, and the padding of tables."""
    lines = []
    for line in _VARYING.sub("?", text).splitlines():
        if line.strip() and not line.startswith("nox > "):
            lines.append(re.sub(r"-{4,}", "----", " ".join(line.split())))
    return lines
