"""Command lines as people type them on this operating system."""

import shlex
import sys
from collections.abc import Iterable, Mapping


def split(line: str) -> list[str]:
    """The words of a line. Either kind of quote works everywhere; on Windows `\\` is no escape."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32":
        lexer.escape = ""
    return list(lexer)


def join(words: Iterable[str]) -> str:
    """A line to paste into a POSIX shell, or on Windows into cmd.exe."""
    if sys.platform == "win32":
        import mslex

        return mslex.join(list(words))
    return shlex.join(words)


def line(variables: Mapping[str, str], words: Iterable[str]) -> str:
    """As `join`, for a command that needs these variables."""
    if sys.platform == "win32":
        settings = [f'set "{name}={value}" &&' for name, value in variables.items()]
    else:
        settings = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
    return " ".join([*settings, join(words)])
