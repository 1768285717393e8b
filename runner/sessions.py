"""The nox sessions. A noxfile needs two lines:

from runner.sessions import add_sessions
add_sessions()
"""

import contextlib
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import nox

from runner.cli import dispatch
from runner.pytorch.config import SuitesFile, read_suites
from runner.support import program
from runner.support.arguments import salvage
from runner.support.errors import ExitStatus, UserError
from runner.support.files import shown
from runner.support.stop import Stop

__all__ = ["add_sessions"]

_ANY_COMMAND = "torchgate"
_MEANINGS = {
    ExitStatus.FAIL: "regression or XPASS",
    ExitStatus.USAGE: "bad usage, table or set-up",
    ExitStatus.INCOMPLETE: "incomplete",
}


def add_sessions(
    skiplists: str | os.PathLike[str] = "skiplists", run_options: Sequence[str] = ()
) -> None:
    """Add a session for each suite, `check`, `probe` and `torchgate`. None runs by default.

    `skiplists` is relative to the noxfile. `run_options` go before the user's own, to the suites.
    """
    ours = sys.argv[1 : sys.argv.index("--") if "--" in sys.argv else None]
    _refuse_forgotten_dashes(ours)
    table = Path(skiplists).absolute()
    suites = SuitesFile().suites
    with contextlib.suppress(UserError):  # a session reports any errors in it when it runs
        suites = read_suites(table)[0].suites
    stop = Stop()
    chosen = {word.rpartition("=")[2] for word in ours} | {
        *os.environ.get("NOXSESSION", "").split(",")
    }
    pending = [name for name in suites if name in chosen]
    alongside = [f"--alongside={name}" for name in pending]

    def words_for(name: str) -> list[str]:
        """The first session voids the later ones' verdicts too, in case nox never gets to them."""
        later = [f"--pending={other}" for other in pending if other != name]
        pending.clear()
        return ["run", name, *alongside, *later, *run_options]

    # A default table that is absent is an empty one. Any other must exist.
    named = table if table.is_dir() or skiplists != "skiplists" else None
    for name, suite in suites.items():
        _add(name, suite.description, words_for, named, stop)
    _add("check", "Validate the table, and find stale entries.", lambda name: [name], named, stop)
    _add("probe", "Run what the table switches off, repeatedly.", lambda name: [name], named, stop)
    if _ANY_COMMAND not in suites:
        _add(_ANY_COMMAND, "Any command, as in: -- add test-results", lambda _: [], None, stop)
        if not shutil.which("torchgate"):
            program.WORDS.set((*_nox_as_typed(ours), "-s", _ANY_COMMAND, "--"))


def _nox_as_typed(arguments: Sequence[str]) -> list[str]:
    started = Path(sys.argv[0])
    words = [sys.executable, "-m", "nox"] if started.name == "__main__.py" else [sys.argv[0]]
    is_on_path = shutil.which("nox") == str(started)
    noxfile = next(filter(None, salvage(arguments, "-f", "--noxfile").values()), "")
    return (["nox"] if is_on_path else words) + (["-f", noxfile] if noxfile else [])


def _add(
    name: str, description: str, words: Callable[[str], list[str]], table: Path | None, stop: Stop
) -> None:
    def run(session: nox.Session) -> None:
        # In nox's own process: a signal to nox then reaches torchgate, and so do the user's paths.
        with session.chdir(session.invoked_from):
            option = ["--skiplists", shown(table)] if table and shown(table) != "skiplists" else []
            status = ExitStatus(dispatch([*words(name), *option, *session.posargs], stop))
        if stop.signalled:
            raise KeyboardInterrupt  # or nox would start the next session
        if status is not ExitStatus.PASS:
            session.error(f"{_MEANINGS[status]} (torchgate exit status {status.value})")

    run.__doc__ = description
    # With no environment of its own, the session sees the user's torch and installs nothing.
    nox.session(name=name, venv_backend="none", default=False, allow_parallel=False)(run)


def _refuse_forgotten_dashes(arguments: Sequence[str]) -> None:
    """Given `-k` or `-t`, nox ignores `-s`, and runs other sessions or none."""

    def has(*flags: str) -> bool:
        return any(argument.startswith(flags) for argument in arguments)

    if has("-s", "-e", "--session") and has("-k", "--keyword", "-t", "--tag"):
        print(
            "torchgate: error: nox takes -k and -t for itself, and then ignores -s; put -- before "
            "torchgate's options, as in: nox -s inductor -- -k foo",
            file=sys.stderr,
        )
        raise SystemExit(ExitStatus.USAGE)
