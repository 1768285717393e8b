"""Small conversions between values and the text that people read and type."""

import datetime
import re
from collections.abc import Sequence

# Control characters, line separators, bidirectional overrides, and what XML cannot hold.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_NUMBER = r"(\d+(?:\.\d+)?)"
_DURATION = re.compile(rf"(?:{_NUMBER}h)?(?:{_NUMBER}m)?(?:{_NUMBER}s?)?")


def printable(text: str) -> str:
    """`text` with every control character but tab and newline spelt out, as in `\\x1b`."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str, limit: int = 300) -> str:
    """`text` as a single printable line of about `limit` characters at most."""
    line = printable(text[:limit]).replace("\n", "\\n").replace("\t", " ")
    return line + "..." if len(text) > limit else line


def without_folders(text: str) -> str:
    """`text` with each absolute path cut to its last part, to leave room for what it says."""
    return re.sub(r"(?<![\w.:/])/[^\s:'\"]+/", ".../", text)


def count(number: int, noun: str, plural: str = "") -> str:
    """`1 test`, `4,102 tests`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(names: Sequence[str], limit: int = 3) -> str:
    """`a, b, c and 4 more`."""
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def parse_duration(text: str) -> float:
    """The seconds in `90`, `90s`, `15m` or `5h30m`."""
    match = _DURATION.fullmatch(text.replace(" ", "").lower())
    hours, minutes, seconds = map(float, match.groups("0")) if match else (0, 0, 0)
    if total := hours * 3600 + minutes * 60 + seconds:
        return total
    raise ValueError(f"'{text}' is not a time above zero; write it like 90, 90s, 15m or 5h30m")


def duration(seconds: float) -> str:
    """`12 s`, `41 min`, `5.5 h`."""
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def iso_time(seconds: float) -> str:
    """`2026-01-02T03:04:05+00:00`, for a time in seconds since the epoch."""
    return datetime.datetime.fromtimestamp(seconds, datetime.timezone.utc).isoformat("T", "seconds")


def parse_whole_number(text: str, least: int = 1, most: int = 1000) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text.strip()) or not least <= int(text) <= most:
        raise ValueError(f"'{text}' is not a whole number from {least} to {most:,}")
    return int(text)
