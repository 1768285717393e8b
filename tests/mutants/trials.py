"""Trying one fault, in a copy of the source."""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tests.mutants.faults import Fault
from tests.mutants.witness import CRASHES, NOTHING

_COPIED = ("runner", "tests", "docs", "skiplists", "pyproject.toml")
_PYTEST = ("-m", "pytest", "-q", "--tb=no", "-p", "tests.mutants.witness", "-p", "no:xdist")
_WITNESSES = ("tests/unit/test_*.py", "tests/engine/test_*.py")
_NO_WITNESS = "tests/unit/test_project.py"
_LONGEST_TEST = 3
_SECONDS_TO_FINISH = 30
"""A process that overruns its CPU time by this much is in an endless loop."""
_MEMORY = 4 * 2**30


@dataclass(frozen=True)
class Trial:
    fault: Fault
    before: str
    after: str
    """The line with the fault in it."""
    effect: str
    witness: str
    """The test that shows the effect."""
    violation: str = ""
    """What the oracle found."""
    seconds: float = 0


class Bench:
    """A copy of the source as it is now, with what the witnesses decide on it."""

    def __init__(self, checkout, folder, jobs):
        self.root = folder / "sound"
        self.root.mkdir()
        for name in _COPIED:
            copy = shutil.copytree if (checkout / name).is_dir() else shutil.copy
            copy(checkout / name, self.root / name)
        self._tests, self._reach = {}, defaultdict(lambda: defaultdict(set))
        """Each test's decisions, and for each line of each file the tests that reach it."""
        self._when_sound = {}
        """For the seed of a story: its violation on the sound code, if any."""
        files = []
        for pattern in _WITNESSES:
            files += sorted(set(self.root.glob(pattern)) - {self.root / _NO_WITNESS})
        with ThreadPoolExecutor(jobs) as pool:
            for recorded in pool.map(self._record, [files[first::jobs] for first in range(jobs)]):
                self._tests |= recorded["tests"]
                for path, lines in recorded["lines"].items():
                    for line, tests in lines.items():
                        self._reach[path][line].update(tests)

    def _record(self, files):
        path = self.root.parent / f"{files[0].stem}.json"
        done = _python(self.root, *_PYTEST, *files, "-m", "not slow", f"--record={path}")
        if not path.exists():
            raise SystemExit(f"the tests do not run on the sound code:\n{done.stdout}{done.stderr}")
        return json.loads(path.read_text())

    def try_fault(self, fault, seed, seconds):
        with tempfile.TemporaryDirectory(dir=self.root.parent) as folder:
            root = Path(shutil.copytree(self.root, Path(folder, "faulty")))
            sound = (root / fault.path).read_text()
            faulty = fault.planted_in(sound)
            (root / fault.path).write_text(faulty)
            lines = (text.splitlines()[fault.line - 1].strip() for text in (sound, faulty))
            effect, witness = self._ask_witnesses(fault, root)
            found = () if effect == NOTHING else self._ask_oracle(root, seed, seconds)
            return Trial(fault, *lines, effect, witness, *found)

    def _ask_oracle(self, root, seed, seconds):
        """The first violation that the fault causes, and the CPU time that it took to find."""
        spent = 0
        while spent < seconds:
            found = _search(root, seed, seconds - spent)
            spent += found["seconds"]
            # A story that the sound code fails too is no catch.
            if found["violation"] and not self._fails_when_sound(found["seed"]):
                return found["violation"] if spent <= seconds else "", spent
            seed = found["seed"] + 1
        return "", spent

    def _fails_when_sound(self, seed):
        if seed not in self._when_sound:
            self._when_sound[seed] = _search(self.root, seed, 0)["violation"]
            if self._when_sound[seed]:
                print(f"The sound code fails too: nox -s fuzz -- --seed {seed} --minutes 0")
        return bool(self._when_sound[seed])

    def _ask_witnesses(self, fault, root):
        if not (tests := self._tests_that_reach(fault)):
            return NOTHING, ""
        path = root / "decisions.json"
        path.write_text(json.dumps({test: self._tests[test]["decisions"] for test in tests}))
        files = sorted({test.partition("::")[0] for test in tests})
        _python(root, *_PYTEST, *files, f"--compare={path}", seconds=15)
        finding = json.loads(path.read_text())
        return finding if isinstance(finding, list) else (CRASHES, "the tests cannot finish")

    def _tests_that_reach(self, fault):
        """The quickest first. A line outside any function is reached by all tests of its module."""
        lines = self._reach.get(fault.path, {})
        tests = set(lines.get(str(fault.line), ()))
        if not fault.is_in_function:
            tests = tests.union(*lines.values())
        seconds = {test: self._tests[test]["seconds"] for test in tests & self._tests.keys()}
        return sorted((test for test in seconds if seconds[test] < _LONGEST_TEST), key=seconds.get)


def _search(root, seed, seconds):
    """It tells at least one story."""
    options = ("--seed", seed, "--minutes", seconds / 60, "--first")
    done = _python(root, "-m", "tests.oracle", *options, seconds=seconds)
    try:
        return json.loads(done.stdout)
    except ValueError:
        last_line = done.stderr.strip().rpartition("\n")[2]
        return {"seed": seed, "violation": f"it crashes or never ends: {last_line}", "seconds": 0}


def _python(root, *arguments, seconds=None):
    command = [sys.executable, *map(str, arguments)]
    environment = {**os.environ, "PYTHONHASHSEED": "0"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=root, env=environment, **pipes) as process:
        if seconds is not None:
            most = int(seconds) + _SECONDS_TO_FINISH
            resource.prlimit(process.pid, resource.RLIMIT_CPU, (most, most))
            resource.prlimit(process.pid, resource.RLIMIT_AS, (_MEMORY, _MEMORY))
        output = process.communicate()
    return subprocess.CompletedProcess(command, process.returncode, *output)
