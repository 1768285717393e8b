"""The nox sessions. A noxfile needs two lines:

from runner.sessions import add_sessions
add_sessions()
"""

import contextlib
import functools
import inspect
import logging
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import nox
import nox.registry

from runner.cli import dispatch, guarded
from runner.cli.parser import takes_option
from runner.commands import COMMANDS
from runner.pytorch.suites_yaml import SuitesFile, read_suites
from runner.support import program
from runner.support.arguments import salvage
from runner.support.errors import ExitStatus, UserError
from runner.support.files import shown
from runner.support.stop import Stop

if TYPE_CHECKING:  # Importing `run` would slow down `nox -l`.
    from runner.commands.run.nox_command import NoxCommand

__all__ = ["add_sessions"]

_ANY_COMMAND = "torchgate"
_FLAGS_THAT_RUN_NOTHING = ("-l", "--l", "--json", "--usage", "--install-only")
_MEANINGS = {
    ExitStatus.FAIL: "regression or XPASS",
    ExitStatus.USAGE: "bad usage, table or set-up",
    ExitStatus.INCOMPLETE: "incomplete",
}


def add_sessions(
    skiplists: str | os.PathLike[str] = "skiplists", run_options: Sequence[str] = ()
) -> None:
    """Add a session for each suite, and one for each command. None runs by default.

    `skiplists` is relative to the noxfile. Each suite gets `run_options` before the user's options.
    A suite, or a session of the noxfile's own, keeps its name even if a command has that name.
    """
    table = Path(skiplists).absolute()
    suites = SuitesFile().gates
    with contextlib.suppress(UserError):  # A session reports any errors in the file when it runs.
        suites = read_suites(table)[0].gates
    # The default table may be absent, and is then empty. A table that the noxfile names must exist.
    named_table = table if table.is_dir() or skiplists != "skiplists" else None
    sessions = _Sessions(list(suites), named_table, run_options)
    for name, suite in suites.items():
        sessions.add(name, suite.description, sessions.run_suites)

    # The noxfile may define a session further down. Its compiled code already has the function.
    noxfile = inspect.stack(0)[1].frame.f_code
    functions = {code.co_name for code in noxfile.co_consts if inspect.iscode(code)}
    taken = {*nox.registry.get(), *functions}
    commands = [name for name in COMMANDS if " " not in name and name not in taken]
    for name in commands:
        action = sessions.run_suites if name == "run" else sessions.run_command
        sessions.add(name, COMMANDS[name], action)
    if _ANY_COMMAND not in taken:
        sessions.add(_ANY_COMMAND, "any command, as in: -- add test-results", sessions.run_any)

    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    nox_words, torchgate_words = words[:split], words[split + 1 :]
    program.STARTER.set(functools.partial(_starter, _nox_as_typed(nox_words), commands))
    logging.getLogger("nox").addFilter(lambda record: record.msg != "uv binary not found.")
    _void_before_nox_can_refuse(nox_words, list(suites), [*run_options, *torchgate_words])
    _refuse_forgotten_dashes(nox_words)


class _Sessions:
    """What the sessions do. They run in nox's own process, so that a signal to nox reaches them."""

    def __init__(self, suites: list[str], table: Path | None, run_options: Sequence[str]) -> None:
        self._suites, self._table, self._run_options = suites, table, run_options
        self._stop = Stop()
        self._nox_command: NoxCommand | None = None
        self._started: list[str] = []

    def add(self, name: str, summary: str, action: Callable[[nox.Session], ExitStatus]) -> None:
        def run(session: nox.Session) -> None:
            if session._runner.global_config.install_only:
                session.skip("there is nothing to install")
            os.chdir(session.invoked_from)  # The user's paths are relative to this folder.
            status = action(session)
            if self._stop.signalled:
                raise KeyboardInterrupt  # Otherwise nox would start the next session.
            if status is not ExitStatus.PASS:
                session.error(f"{_MEANINGS[status]} (torchgate exit status {status.value})")

        run.__doc__ = summary
        # With no environment of its own, the session sees the user's torch and installs nothing.
        nox.session(name=name, venv_backend="none", default=False, allow_parallel=False)(run)

    def run_any(self, session: nox.Session) -> ExitStatus:
        return dispatch(session.posargs, self._stop)

    def run_command(self, session: nox.Session) -> ExitStatus:
        words = [session.name, *session.posargs]
        length = 2 if " ".join(words[:2]) in COMMANDS else 1  # as in `history add`
        command, options = words[:length], words[length:]
        table = self._table_option() if takes_option(" ".join(command), "skiplists") else []
        return dispatch([*command, *table, *options], self._stop)

    def run_suites(self, session: nox.Session) -> ExitStatus:
        """Run one suite, or the suites that the session `run` is given. The last one merges all."""
        from runner.commands.run.nox_command import NoxCommand, void_earlier_verdicts

        runner = session._runner  # nox has no public way to ask what else it is going to run.
        chosen = [suite for suite in self._suites if suite in runner.manifest]
        options = [*self._run_options, *self._table_option(), *session.posargs]
        if self._nox_command is None:
            # Under `nox --parallel` each session is a process, which knows nothing of the others.
            self._nox_command = NoxCommand(may_merge=not session.parallel)
            void_earlier_verdicts(chosen, options)
        self._nox_command.expect(chosen)
        self._started.append(session.name)

        own = [session.name] if session.name in chosen else []
        words = ["run", *own, *(f"--alongside={suite}" for suite in chosen), *options]
        status = dispatch(words, self._stop, self._nox_command.run)
        nox_stops = status is not ExitStatus.PASS and runner.global_config.stop_on_first_error
        if set(self._started).issuperset(chosen) or self._stop.signalled or nox_stops:
            status = guarded(self._nox_command.conclude, self._stop) or status
        if session.name in self._nox_command.idle and not status and not self._stop.signalled:
            session.skip(self._nox_command.idle[session.name])
        return status

    def _table_option(self) -> list[str]:
        folder = shown(self._table) if self._table else "skiplists"
        return [] if folder == "skiplists" else ["--skiplists", folder]


def _starter(nox_words: Sequence[str], sessions: Sequence[str], command: str) -> list[str]:
    """The words with which a suggested command starts."""
    if command in sessions:
        return [*nox_words, "-s", command, "--"]
    return [*nox_words, "-s", _ANY_COMMAND, "--", command]


def _nox_as_typed(nox_words: Sequence[str]) -> list[str]:
    """The words that start nox with this noxfile, as the user has started it."""
    started = Path(sys.argv[0])
    if shutil.which("nox") == str(started):
        words = ["nox"]
    elif started.name == "__main__.py":
        words = [sys.executable, "-m", "nox"]
    else:
        words = [sys.argv[0]]
    if noxfile := _named_noxfile(nox_words):
        words += ["-f", noxfile]
    return words


def _named_noxfile(nox_words: Sequence[str]) -> str:
    given = salvage(nox_words, "-f", "--noxfile")
    return given["-f"] or given["--noxfile"]


def _has_flag(nox_words: Sequence[str], *flags: str) -> bool:
    return any(word.startswith(flags) for word in nox_words)


def _void_before_nox_can_refuse(
    nox_words: Sequence[str], suites: Sequence[str], options: Sequence[str]
) -> None:
    """Void the named suites' verdicts now, because nox may never start their sessions.

    nox may refuse a misspelt name, or stop in an earlier session. With `-f`, nox has already left
    the folder in which it was started, so the voiding is left to the first session.
    """
    named = [word.rpartition("=")[2] for word in nox_words]
    chosen = [suite for suite in suites if suite in named]
    runs_them = _has_flag(nox_words, "-s", "-e", "--session") and not _named_noxfile(nox_words)
    if chosen and runs_them and not _has_flag(nox_words, *_FLAGS_THAT_RUN_NOTHING):
        from runner.commands.run.nox_command import void_earlier_verdicts

        with contextlib.suppress(OSError):  # The first session tries again, and reports the error.
            void_earlier_verdicts(chosen, options)


def _refuse_forgotten_dashes(nox_words: Sequence[str]) -> None:
    """Given `-k` or `-t`, nox ignores `-s`, and runs other sessions or none."""
    names_sessions = _has_flag(nox_words, "-s", "-e", "--session")
    if names_sessions and _has_flag(nox_words, "-k", "--keyword", "-t", "--tag"):
        print(
            "torchgate: error: nox takes -k and -t for itself, and then ignores -s; put -- before "
            "torchgate's options, as in: nox -s inductor -- -k foo",
            file=sys.stderr,
        )
        raise SystemExit(ExitStatus.USAGE)
