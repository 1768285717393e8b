"""A team's folder, with a checkout and a table, in which the real commands run in this process."""

import contextlib
import functools
import io
import os
import shlex
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from runner.cli import main
from runner.cli.parser import make_parser
from tests.oracle.errors import TOKEN
from tests.oracle.simulator import Killed, Simulator
from tests.oracle.truth.readings import check_no_leak
from tests.oracle.truth.runs import Violation
from tests.oracle.truth.table import Table

KILLED = -9
_DAY = 24 * 3600
# A command spends a third of its time on its files, unless they are in memory.
_MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None


@functools.cache
def _parser():
    """Building the parser anew would take two fifths of each command's time."""
    return make_parser()


@dataclass(frozen=True)
class Done:
    status: int
    out: str
    err: str


class Workplace:
    """While one is open, it is the current folder, and it has the environment and the clock."""

    def __init__(self):
        self.transcript = []
        """What has happened so far, for a person to read."""
        self.commands = 0
        self._stack = stack = contextlib.ExitStack()
        temporary = tempfile.TemporaryDirectory(prefix="oracle-", dir=_MEMORY)
        self.folder = Path(stack.enter_context(temporary))
        stack.enter_context(mock.patch("tempfile.tempdir", str(self.folder)))
        self.simulator = Simulator(self.folder / "site")
        self._texts, self._table = {}, Table([])
        self._written = {}
        stack.callback(os.chdir, Path.cwd())
        os.chdir(self.folder)
        variables = {"PYTORCH_DIR": "pytorch", "HOME": str(self.folder), "HF_TOKEN": TOKEN}
        stack.enter_context(mock.patch.dict(os.environ, variables, clear=True))
        stack.enter_context(mock.patch("runner.cli.parser.make_parser", lambda _: _parser()))
        stack.enter_context(self.simulator.in_place())
        for name in ("pytorch/test/run_test.py", "pytorch/tools/testing/discover_tests.py"):
            write(name, "")
        write("site/torch/__init__.py", "")
        Path("skiplists").mkdir()

    def close(self):
        self._stack.close()

    def tell(self, sentence):
        self.transcript.append(f"# {sentence.strip()}")

    def install(self, world):
        """Make the checkout and the simulated interpreter those of this world."""
        self.simulator.world = world
        sources = {f"pytorch/test/{file.name}": f"# edit {file.edits}\n" for file in world.files}
        for name in self._written.keys() - sources.keys():
            Path(name).unlink()
        for name, text in sources.items() - self._written.items():
            write(name, text)
        self._written = sources

    def wait_a_day(self):
        self.simulator.clock.now += _DAY

    @property
    def table(self):
        texts = {path.name: path.read_text() for path in sorted(Path("skiplists").glob("*.yaml"))}
        if texts != self._texts:
            self._texts, self._table = texts, Table.parse(texts.values())
        return self._table

    @property
    def skiplists(self):
        """The text of each file of the table and of the counts."""
        return {str(path): path.read_text() for path in sorted(Path("skiplists").rglob("*.*"))}

    def torchgate(self, *words):
        words = [str(word) for word in words]
        self.transcript.append(f"$ torchgate {shlex.join(words)}")
        self.commands += 1
        target = ["--python", sys.executable] if words[0] in ("run", "probe") else []
        out, err = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            try:
                status = main([*words, *target])
            except Killed:
                status = KILLED
        done = Done(status, out.getvalue(), err.getvalue())
        printed = (done.err + done.out).splitlines()
        self.transcript += [*(f"    {line}" for line in printed if line), f"    (exit {status})"]
        if "torchgate has a bug" in done.err:
            raise Violation(f"`{words[0]}` has a bug", done.err.strip().rpartition("\n")[2])
        check_no_leak(words[0], {"its output": done.err + done.out})
        return done

    def keep(self, folder, copy):
        """Copy results to where later commands can find them, as a CI system keeps artifacts."""
        shutil.copytree(folder, copy, ignore=shutil.ignore_patterns("*.log", "[0-9]*", ".lock"))
        self.tell(f"{folder} is copied to {copy}")


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def remove(*folders):
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
