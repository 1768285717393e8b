"""Bare run_test.py in its default mode, against several workers on one device.

With no GPU, the sample's CPU stands in for the device. Tests may fail on a machine that nobody has
a table for, so the only target is that the number of workers changes no result.
"""

import functools
import json
import os
import shutil
import subprocess

from runner.pytorch import sample
from runner.pytorch.platforms import platform_named
from tests.accelerator.gpu import Accelerator, find_gpu
from tests.bench.measure import TORCHGATE, Row, medians
from tests.support import ROOT, Folder, environment, write

# Real files whose tests are instantiated for each device, and compile nothing.
FILES = [
    *("nn/test_dropout", "test_complex", "test_indexing", "test_scatter_gather_ops"),
    *("test_segment_reductions", "test_shape_ops", "test_type_promotion", "test_view_ops"),
]
WORKERS = (1, 3, 8)
TIME_THE_WAIT = """
import sys, timeit, torch
from runner.plugin.devices import queued_error

torch.ones(1, device=sys.argv[1]).item()
print(timeit.timeit(lambda: queued_error(sys.argv[1]), number=10_000) / 10_000)
"""


class OneDevice:
    def __init__(self, folder):
        self.folder, self.machine = folder, find_gpu() or cpu()
        self.tree = folder / "tree"
        for part in ("test", "tools"):
            source = self.machine.tree / part
            shutil.copytree(source, self.tree / part, ignore_dangling_symlinks=True)
        shutil.copy(self.machine.tree / "pytest.ini", self.tree)
        self.platform = platform_named(self.machine.platform)
        self.variables = environment(
            PYTHONDONTWRITEBYTECODE="",
            PYTHONPATH=os.pathsep.join(filter(None, (str(ROOT), self.machine.path))),
        )
        if self.machine.count > 1:
            self.variables |= self.platform.masks.pin([0], self.machine.count, self.variables)
        self.results = {}

    def start(self, command, cwd, **variables):
        done = subprocess.run(
            command, cwd=cwd, env=self.variables | variables, capture_output=True, errors="replace"
        )
        assert done.returncode in (0, 1), f"{command} failed:\n{done.stdout}{done.stderr}"
        return done.stdout

    def bare(self):
        command = [self.machine.python, "run_test.py", "--keep-going", "-i", *FILES]
        self.start(command, self.tree / "test", **self.platform.variables)

    def gate(self, workers, *options):
        suites = {"one-device": {"files": FILES, "workers_per_device": workers}}
        write(self.folder / "skiplists/suites.yaml", json.dumps({"version": 1, "suites": suites}))
        shutil.rmtree(self.folder / "test-results", ignore_errors=True)  # no known durations
        target = ["--pytorch", self.tree, "--python", self.machine.python]
        self.start([*TORCHGATE, "run", "one-device", *target, *options], self.folder)
        results = Folder(self.folder / "test-results/one-device").all()
        self.results.setdefault((workers, *options), set()).update(results)

    def seconds_for_a_wait(self):
        command = [self.machine.python, "-c", TIME_THE_WAIT, self.machine.device]
        return float(self.start(command, self.folder).split()[-1])


def cpu():
    installed = sample.install()
    return Accelerator("cpu", "cpu", 0, installed.python, installed.tree, "")


def workers_on_one_device(folder, repeat):
    bench = OneDevice(folder)
    name = bench.machine.platform
    wait = bench.seconds_for_a_wait() * 1000  # This also fills the disk's cache.
    work = f"{name}: waiting for an idle device after a test"
    yield Row(work, f"{wait:.3f} ms", "", "", "under 0.1 ms", wait < 0.1)

    settings = [(workers, *warm) for warm in ((), ("--warm",)) for workers in WORKERS]
    gates = (functools.partial(bench.gate, *setting) for setting in settings)
    bare, *ours = medians(repeat, bench.bare, *gates)
    for setting, seconds in zip(settings, ours, strict=True):
        workers, *options = setting
        yield Row(
            " ".join([f"{name}: {len(FILES)} files, {workers} worker(s) on one device", *options]),
            f"{seconds:.1f} s",
            f"bare, default mode: {bare:.1f} s",
            f"{seconds / bare:.2f}",
            "the same results as one worker",
            bench.results[setting] == bench.results[settings[0]],
        )
