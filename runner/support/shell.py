"""Command lines as people type them on this operating system."""

import os
import shlex
import sys
from collections.abc import Iterable, Mapping
from pathlib import PurePath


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


def change_folder(folder: PurePath) -> str:
    """Without `/d`, cmd.exe stays on the current drive."""
    return join(["cd", "/d", str(folder)] if sys.platform == "win32" else ["cd", str(folder)])


def temporary_folder(variable: str, subfolders: Iterable[str]) -> list[str]:
    """The commands that create a new folder with these subfolders, and name it in a variable."""
    if sys.platform != "win32":
        paths = " ".join(f'"${variable}/{name}"' for name in subfolders)
        return [f'export {variable}="$(mktemp -d)"', f"mkdir {paths}"]
    # cmd.exe fills in variables before it runs a line, and has no `mktemp`. So the name is chosen
    # here, and each use of the line empties the folder.
    folder = rf"%TEMP%\torchgate-{os.urandom(4).hex()}"
    paths = " ".join(rf'"{folder}\{name}"' for name in subfolders)
    return [f'set "{variable}={folder}"', f'(rmdir /s /q "{folder}" 2>nul & mkdir {paths})']
