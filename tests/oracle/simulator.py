"""Stands in for every process that torchgate starts.

All of torchgate's processes are a `Child`, so that class is the seam. Above it everything is real:
the supervisor watches the log and the journals that are written here, and the drivers read them.
"""

import contextlib
import itertools
import json
import signal
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from runner.plugin import OPTION
from runner.plugin.config import PluginConfig
from runner.pytorch import inspect_torch
from tests.oracle.clock import Clock, TurnTakingCondition, TurnTakingPool
from tests.oracle.process import TestProcess
from tests.oracle.truth.runs import Diary

_FIRST_PID = 2**23  # no real process has so high a number
_OVER_THE_TIMEOUT = 1000
NO_INTERRUPTION = ("", 0)


class Killed(BaseException):
    """torchgate was ended by SIGKILL, and so gets no chance to write its report."""


class Simulator:
    def __init__(self, site):
        self.world = None
        self.diary = Diary()
        self.clock = Clock()
        self.launches = []
        """The launches of run_test.py that are under way."""
        self.is_stepwise = False
        """Whether the supervisor looks after each step. One look for each launch is quicker."""
        self.was_interrupted = False
        self._interruption = NO_INTERRUPTION
        self._site = site
        self._pids = itertools.count(_FIRST_PID)

    def new_pid(self):
        return next(self._pids)

    def prepare(self, diary, interruption=NO_INTERRUPTION, *, stepwise=False):
        """`interruption` is the name of a signal, and how many tests start before it arrives."""
        self.diary, self.is_stepwise, self.was_interrupted = diary, stepwise, False
        self._interruption, self._starts = interruption, itertools.count()

    def before_a_test(self):
        name, number = self._interruption
        if name and next(self._starts) == number:
            self.was_interrupted = True
            if name == "SIGKILL":
                raise Killed
            signal.getsignal(signal.SIGINT)(signal.SIGINT, None)
        while self.was_interrupted:
            yield None

    @contextlib.contextmanager
    def in_place(self):
        replacements = {
            "runner.support.processes.Child": self._start,
            "runner.launch.supervisor.Child": self._start,
            "runner.scheduling.pool.ThreadPoolExecutor": partial(TurnTakingPool, self.clock),
            "runner.scheduling.queue.threading": SimpleNamespace(
                Condition=partial(TurnTakingCondition, self.clock)
            ),
            "time.time": self.clock.read,
            "time.monotonic": self.clock.read,
            # These three only cost time, since no test process loads the plugin and no power fails.
            "runner.commands.run.check_pytest": lambda job: None,
            "runner.launch.launcher.install_plugin": lambda *arguments: None,
            "os.fsync": lambda descriptor: None,
        }
        with contextlib.ExitStack() as stack:
            for name, replacement in replacements.items():
                stack.enter_context(mock.patch(name, replacement))
            yield

    def _start(self, command, output):
        program = Path(command.arguments[1]).name
        if program == "run_test.py":
            return RunTest(self, command, output)
        if program == "discover_tests.py":
            return Answer(output, [file.name.removesuffix(".py") for file in self.world.files])
        if program == "-c":
            return Answer(output, f"\n{inspect_torch.PREFIX}{json.dumps(self._describe_torch())}")
        raise NotImplementedError(f"the simulator does not know {command.arguments}")

    def _describe_torch(self):
        build, kernels = self.world.build, str(self._site / "kernels")
        return {
            "torch": build.torch,
            "revision": "",
            "built_for": {},
            "devices": {},
            "location": str(self._site / "torch"),
            "python": f"{build.python}.0",
            "prefix": str(self._site),
            "system": "linux",
            "processor": "x86_64",
            "packages": dict.fromkeys(inspect_torch.PACKAGES, "8.0"),
            "pkg_resources": True,
            "distributions": {"kernels": {"version": f"1.{build.package}", "modules": [kernels]}},
        }


class Answer(contextlib.AbstractContextManager):
    """A program that prints one answer."""

    def __init__(self, output, answer):
        output.write(f"{answer}\n".encode())

    def __exit__(self, *exception):
        pass

    def wait(self, seconds):
        return 0


class RunTest(contextlib.AbstractContextManager):
    """run_test.py. It makes progress only while the supervisor waits for it."""

    def __init__(self, simulator, command, output):
        self.simulator, self.variables, self._output = simulator, command.environment, output
        words = list(command.arguments)
        [orders] = [Path(word.partition("=")[2]) for word in words if word.startswith(OPTION)]
        self.config, self.folder = PluginConfig.read(orders), orders.parent
        self.keyword = words[words.index("-k") + 1] if "-k" in words else ""
        names = itertools.takewhile(lambda word: word[0] != "-", words[words.index("-i") + 1 :])
        self._steps = self._run(sorted(names))
        self._is_hung = False
        simulator.launches.append(self)

    def __exit__(self, *exception):
        self.simulator.launches.remove(self)
        self._steps.close()

    def wait(self, seconds):
        """A step is a number of seconds, or None if nothing happens until torchgate acts."""
        try:
            while (step := next(self._steps)) is not None:
                self.simulator.clock.sleep(step)
                if self.simulator.is_stepwise:
                    break
        except StopIteration as end:
            return end.value
        return None

    def tree(self):
        stuck = SimpleNamespace(pid=_FIRST_PID, suspend=lambda: None, name=str, exe=str)
        return [stuck] if self._is_hung else []

    def children(self):
        return set()

    def end_orphans(self, **which):
        pass

    def print(self, text):
        self._output.write(f"{text}\n".encode())
        self._output.flush()

    @property
    def log_size(self):
        return self._output.tell()

    def hang(self):
        self._is_hung = True
        while True:
            yield _OVER_THE_TIMEOUT
            yield None

    def _run(self, names):
        listed = "".join(f"    {name} 1/1\n" for name in names)
        self.print(f"Name: tests to run (est. time: 0.0min)\n{listed}Name: excluded")
        statuses = []
        for name in names:
            self.print(f"Running {name} 1/1 ... [now]")
            statuses.append((yield from self._run_file(name)))
        self.print("Running test batch 'tests to run' cost 1 seconds")
        return int(any(statuses))

    def _run_file(self, name):
        """One process for each backend, until one of them fails."""
        file = self.simulator.world.file(f"{name}.py")
        for variant in file.variants:
            self.print(f"Executing ['python', '{file.name}'] ... [now]")
            if status := (yield from TestProcess(self, file, variant).run()):
                how = f" Received signal: {signal.Signals(-status).name}" if status < 0 else ""
                self.print(f"Got exit code {status}\n{name} 1/1 failed!{how}")
                return status
        return 0
