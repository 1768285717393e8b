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

from runner.model.shortcuts import Shortcut
from runner.plugin import OPTION, warm
from runner.plugin.config import PluginConfig
from runner.plugin.kernels import OBSERVER
from runner.plugin.scratch import LAUNCH
from runner.pytorch import inspect_torch
from tests.oracle.clock import Clock, TurnTakingCondition, TurnTakingPool
from tests.oracle.process import TestProcess
from tests.oracle.truth.runs import Diary, Violation

_FIRST_PID = 2**23  # no real process has so high a number
_MOST_LAUNCHES = 300
_MEMORY_CAP = "TORCHGATE_WORKERS_ON_THE_GPU"
TIMEOUT_SECONDS = 20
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
        self.workers, self.shard = 1, ""
        self.was_interrupted = False
        self._interruption = NO_INTERRUPTION
        self._site = site
        self._numbers = itertools.count(_FIRST_PID)
        self._handlers = {}
        """torchgate's handlers of signals, kept here so that real signals still end the search."""

    def next_number(self):
        """For a process, or for what differs from one message to the next."""
        return next(self._numbers)

    def prepare(self, diary, interruption=NO_INTERRUPTION, *, workers=1, shard=""):
        """`interruption` is the name of a signal, and how many tests start before it arrives."""
        self.diary, self.workers, self.was_interrupted = diary, workers, False
        self._interruption, self._starts = interruption, itertools.count()
        self.shard, self._launched = shard, 0

    def before_a_test(self):
        name, number = self._interruption
        if name and next(self._starts) == number:
            self.was_interrupted = True
            if name == "SIGKILL":
                raise Killed
            self._handlers[signal.SIGINT](signal.SIGINT, None)
        while self.was_interrupted:
            yield None

    @contextlib.contextmanager
    def in_place(self):
        replacements = {
            "runner.support.processes.Child": self._start,
            "runner.launch.supervisor.Child": self._start,
            "runner.launch.health.Child": self._check_device,
            "runner.scheduling.pool.ThreadPoolExecutor": partial(TurnTakingPool, self.clock),
            "runner.scheduling.queue.threading": SimpleNamespace(
                Condition=partial(TurnTakingCondition, self.clock)
            ),
            "signal.signal": self._handlers.__setitem__,
            "time.time": self.clock.read,
            "time.monotonic": self.clock.read,
            "time.thread_time": itertools.count().__next__,
            # These only cost time, since no test process loads the plugin and no power fails.
            "runner.commands.run.check_pytest": lambda job: None,
            "runner.commands.run.excluded_files": lambda job: frozenset(),
            "runner.commands.probe.check_pytest": lambda job: None,
            "runner.launch.compile_store.version_of_drivers": lambda *arguments: "1",
            "runner.launch.launcher.install_plugin": lambda *arguments: None,
            "runner.execution.kernel_jobs.observer_variables": lambda target: {OBSERVER: "a.so"},
            "os.fsync": lambda descriptor: None,
        }
        with contextlib.ExitStack() as stack:
            for name, replacement in replacements.items():
                stack.enter_context(mock.patch(name, replacement))
            yield

    def _start(self, command, output):
        program = Path(command.arguments[1]).name
        if program == "run_test.py":
            self._launched += 1
            if self._launched > _MOST_LAUNCHES:
                raise Violation("a run never ends", f"it has started {_MOST_LAUNCHES} launches")
            return RunTest(self, command, output)
        if program == "discover_tests.py":
            return Answer(output, [file.name.removesuffix(".py") for file in self.world.files])
        if program == "-c":
            return Answer(output, f"\n{inspect_torch.PREFIX}{json.dumps(self._describe_torch())}")
        raise NotImplementedError(f"the simulator does not know {command.arguments}")

    def _check_device(self, command, output):
        return Answer(output, "")

    def _describe_torch(self):
        family, kernels = self.world.family, str(self._site / "kernels")
        has_gpu = family.platform == "cuda"
        gpu = {"name": "A GPU", "capability": family.arch.removeprefix("sm")}
        package = {"version": f"1.{self.world.package}", "modules": [kernels]}
        return {
            "torch": self.world.torch,
            "revision": "",
            "built_for": {"cuda": "12.8"} if has_gpu else {},
            "devices": {"cuda": {"visible": [gpu]}} if has_gpu else {},
            "location": str(self._site / "torch"),
            "python": f"{family.python}.0",
            "prefix": str(self._site),
            "system": "linux",
            "processor": "x86_64" if has_gpu else family.arch,
            "packages": dict.fromkeys(inspect_torch.PACKAGES, "8.0"),
            "pkg_resources": True,
            "distributions": {"kernels": package},
        }


class Answer(contextlib.AbstractContextManager):
    """A program that prints one answer."""

    def __init__(self, output, answer):
        output.write(f"{answer}\n".encode())

    def __exit__(self, *exception):
        pass

    def wait(self, seconds):
        return 0

    def end(self):
        pass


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
        self._when_hang_ends = None
        self.file = None
        """The file whose tests it has begun to run."""
        self.is_warm = any(Path(self.variables[LAUNCH]).glob(warm.FOLDER))
        self.records_kernels = Shortcut.RECORDER.value in self.variables["TORCHGATE_SHORTCUTS"]
        simulator.launches.append(self)

    def __exit__(self, *exception):
        self.simulator.launches.remove(self)
        self._steps.close()

    def wait(self, seconds):
        """A step is a number of seconds, or None if nothing happens until torchgate acts."""
        try:
            while (step := next(self._steps)) is not None:
                self.simulator.clock.sleep(step)
                if self.simulator.workers > 1:
                    break  # The supervisor must see the file's pace, or no worker would join.
        except StopIteration as end:
            return end.value
        return None

    def tree(self):
        stuck = SimpleNamespace(pid=_FIRST_PID, suspend=self._when_hang_ends, name=str, exe=str)
        return [stuck] if self._when_hang_ends else []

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

    @property
    def is_crowded(self):
        return len(self.simulator.launches) > 1 or _MEMORY_CAP in self.variables

    def shares(self, file):
        return sum(launch.file == file.name for launch in self.simulator.launches) > 1

    def hang(self, when_it_ends):
        self._when_hang_ends = when_it_ends
        while True:
            yield TIMEOUT_SECONDS + 1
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
        self.file = None
        if self.config.files[file.name].starts_over:
            self.simulator.diary.start_over(file.name, self.simulator.shard)
        for variant in file.variants:
            self.print(f"Executing ['python', '{file.name}'] ... [now]")
            if status := (yield from TestProcess(self, file, variant).run()):
                how = f" Received signal: {signal.Signals(-status).name}" if status < 0 else ""
                self.print(f"Got exit code {status}\n{name} 1/1 failed!{how}")
                return status
        self.simulator.diary.clean_ends.add((file.name, self.simulator.shard))
        return 0
