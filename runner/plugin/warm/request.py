"""The state of a new process, such as its arguments and open files, which a fork takes over."""

from __future__ import annotations

import builtins
import fcntl
import importlib.machinery
import os
import resource
import runpy
import signal
import sys
from pathlib import Path
from typing import Any, NamedTuple

_LIMITS = {value for name, value in vars(resource).items() if name.startswith("RLIMIT_")}
CATCHABLE = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}


class Request(NamedTuple):
    pid: int
    name: str
    orig_argv: list[str]
    argv: list[str]
    variables: dict[str, str]
    cwd: str
    umask: int
    ignored_signals: list[int]
    blocked_signals: list[int]
    descriptors: list[int]
    """The numbers of the open files. The descriptors themselves are sent beside the request."""

    @classmethod
    def of_this_process(cls) -> Request:
        os.umask(umask := os.umask(0))
        return cls(
            os.getpid(),
            Path("/proc/self/comm").read_text().strip(),
            vars(sys)["orig_argv"],
            sys.argv,
            dict(os.environ),
            str(Path.cwd()),
            umask,
            [number for number in CATCHABLE if signal.getsignal(number) is signal.SIG_IGN],
            list(signal.pthread_sigmask(signal.SIG_BLOCK, ())),
            [int(path.name) for path in Path("/proc/self/fd").iterdir() if path.is_symlink()],
        )

    @property
    def interpreter(self) -> list[str]:
        """The command that starts Python with the same flags, and with no program."""
        end = len(self.orig_argv) - len(self.argv)
        if self.argv[0] in ("-c", "-m"):  # Two words were given, of which `argv` has only one.
            end -= 1
        return [sys.executable, *self.orig_argv[1:end]]

    @property
    def first_path(self) -> str:
        """What Python puts at the start of `sys.path`."""
        if self.argv[0] == "-c":
            return ""
        if self.argv[0] == "-m":
            return self.cwd
        return str(Path(self.cwd, self.argv[0]).resolve().parent)

    def take_over(self, descriptors: list[int]) -> None:
        os.setpgid(0, 0)  # The relay passes on a signal to its group, which must not arrive twice.
        self._take_over_files(descriptors)
        os.chdir(self.cwd)
        os.umask(self.umask)
        os.sched_setaffinity(0, os.sched_getaffinity(self.pid))
        for limit in _LIMITS:
            resource.setrlimit(limit, resource.prlimit(self.pid, limit))
        self._take_over_signals()
        os.environ.clear()
        os.environ.update(self.variables)
        sys.argv[:], vars(sys)["orig_argv"] = self.argv, self.orig_argv
        rename_process(self.name)

    def _take_over_files(self, descriptors: list[int]) -> None:
        """Give each file the number that it has in the relay. Those numbers may be in use here, so
        the files first move above them all."""
        above = max(*self.descriptors, *descriptors) + 1
        copies = [fcntl.fcntl(descriptor, fcntl.F_DUPFD, above) for descriptor in descriptors]
        os.closerange(0, above)
        for copy, number in zip(copies, self.descriptors):
            os.dup2(copy, number)
            os.close(copy)

    def _take_over_signals(self) -> None:
        for number in CATCHABLE:
            if number in self.ignored_signals:
                signal.signal(number, signal.SIG_IGN)
            elif signal.getsignal(number) is signal.SIG_IGN:
                usual = signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL
                signal.signal(number, usual)
        signal.pthread_sigmask(signal.SIG_SETMASK, self.blocked_signals)

    def run(self) -> None:
        """Run the requested program as `__main__`. The interpreter then ends in the ordinary
        way."""
        if not getattr(sys.flags, "safe_path", False):
            sys.path.insert(0, self.first_path)
        kind, program = self.argv[0], self.orig_argv[-len(self.argv)]
        main: dict[str, Any] = vars(sys.modules["__main__"])
        for name in [name for name in main if not name.startswith("__")]:
            del main[name]
        main["__builtins__"] = builtins
        if kind == "-m":
            vars(runpy)["_run_module_as_main"](program)
        elif kind == "-c":
            del main["__file__"]
            main["__loader__"] = importlib.machinery.BuiltinImporter
            exec(compile(program, "<string>", "exec", dont_inherit=True), main)
        else:
            path = str(Path(self.cwd, program))
            loader = importlib.machinery.SourceFileLoader("__main__", path)
            main.update(__file__=path, __cached__=None, __loader__=loader)
            exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), main)


def rename_process(name: str) -> None:
    Path("/proc/self/comm").write_text(name)
