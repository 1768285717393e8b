"""The compile store, on real tests of Inductor. Each side runs once."""

import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple
from xml.etree import ElementTree

from tests.bench.measure import TORCHGATE, Row, timed
from tests.bench.real import Bench
from tests.support import ROOT, Folder, write

LAST_RELEASE = "1c3dc43"
AOT = ("test_aot_inductor", "AOTInductorTestABICompatibleCpu")
JIT = ("test_torchinductor", "CpuTests")
REPRO = ("test_cpu_repro", "CPUReproTests")
FILES_THAT_TEST_CACHES = [
    *("inductor/test_codecache", "dynamo/test_aot_autograd_cache"),
    *("dynamo/test_precompile_context", "dynamo/test_utils", "inductor/test_compile"),
]
# The `__main__` of test_aot_inductor.py starts no test without a GPU, so its class is imported.
SOME_TESTS = """
    import re
    from inspect import getsource

    from torch._inductor.test_case import run_tests

    from {module} import {cls}

    names = sorted(name for name in vars({cls}) if name.startswith("test_"))
    by_source = {{}}  # One test of each function, since a single one may have hundreds of cases.
    for name in names:
        test = getattr({cls}, name)
        is_copy = test.__code__.co_name == "new_test"  # `copy_tests` has made it.
        function = test.__defaults__[0] if is_copy else test
        source, is_skipped = getsource(function), getattr(test, "__unittest_skip__", False)
        if not is_skipped and not re.search("[sS]kipTest|requires_(gpu|cuda)", source):
            by_source.setdefault(source, name)
    runnable = list(by_source.values())
    chosen = {{runnable[n * len(runnable) // {number}] for n in range({number})}} - set({left_out})
    for name in set(names) - chosen:
        delattr({cls}, name)
    del test  # pytest would collect it.

    if __name__ == "__main__":
        run_tests()
"""


class Side(NamedTuple):
    seconds: float
    cpu_seconds: float
    statuses: dict[str, str]
    """By class and name."""
    note: str = ""

    def __str__(self):
        return f"{self.seconds:.0f} s ({self.cpu_seconds:.0f} s of CPU)"

    def having(self, status):
        return {test for test in self.statuses if self.statuses[test] == status}


class CompileBench(Bench):
    def choose(self, numbers, left_out=()):
        """Write a file for each class, with so many of its tests, spread evenly by their names."""
        files = []
        for (module, cls), number in numbers.items():
            names = [test.partition("::")[2] for test in left_out if test.startswith(f"{cls}::")]
            text = SOME_TESTS.format(module=module, cls=cls, number=number, left_out=names)
            write(self.tests / f"inductor/{module}_some.py", text)
            files.append(f"inductor/{module}_some")
        return files

    def night(self, name, files, *options, source=ROOT):
        command = [*TORCHGATE, "run", "smoke", *self.target, "--retries", "1"]
        command += ["--out", name, *options, "--include", *files]
        variables = {"PYTHONPATH": str(source), "TORCHGATE_CACHE": str(self.folder / "cache")}
        times = timed(command, self.folder, **variables)
        run = Folder(self.folder / name / "smoke")
        statuses = {result["id"].partition("::")[2]: result["status"] for result in run.results}
        notes = [note for note in run.report["notes"] if "compile store" in note]
        return _shown(name, Side(*times, statuses, "; ".join(notes)))

    def bare_night(self, files):
        """As in a new container: Inductor's caches are under TMPDIR, and its files share them."""
        seconds, cpu_seconds, statuses = 0, 0, {}
        with tempfile.TemporaryDirectory() as empty:
            for file in files:
                wall, cpu = timed(
                    [self.python, "run_test.py", "--keep-going", "-i", file],
                    self.tests,
                    PYTORCH_TEST_RUN_EVERYTHING_IN_SERIAL="1",
                    CONDA_PREFIX=str(self.python.parents[1]),
                    OMP_NUM_THREADS="4",
                    TMPDIR=empty,
                    PYTEST_ADDOPTS=f"--junit-xml={empty}/report.xml",
                )
                seconds, cpu_seconds = seconds + wall, cpu_seconds + cpu
                for case in ElementTree.parse(f"{empty}/report.xml").iter("testcase"):
                    test = f"{case.get('classname').rpartition('.')[2]}::{case.get('name')}"
                    faults = {part.tag for part in case} & {"failure", "error", "skipped"}
                    statuses[test] = min(faults, default="passed")
        return _shown("bare", Side(seconds, cpu_seconds, statuses))


def _shown(name, side):
    print(f"  {name}: {side}, {dict(Counter(side.statuses.values()))}, {side.note}", flush=True)
    return side


def _have_the_same_results(first, *others):
    differences = set()
    for other in others:
        differences |= first.statuses.items() ^ other.statuses.items()
    print(f"  results that differ: {sorted(differences) or 'none'}", flush=True)
    return not differences


def _second_night(work, numbers, target, folder):
    """Tests that fail on the sample, with a retry that has no store, are left out after the first
    night. Bare run_test.py would spend several processes on each. So are skipped tests, since it
    would run those that upstream lists as slow."""
    bench = CompileBench(folder)
    first = bench.night("first", bench.choose(numbers))
    left_out = first.having("regression") | first.having("skipped")
    files = bench.choose(numbers, left_out)
    second, bare = bench.night("second", files), bench.bare_night(files)
    kept = {test: status for test, status in first.statuses.items() if test not in left_out}
    passed = [dict.fromkeys(side.having("passed")) for side in (second, bare)]
    is_same = _have_the_same_results(first._replace(statuses=kept), second)
    is_same &= _have_the_same_results(*(Side(0, 0, statuses) for statuses in passed))
    ratio, cpu_ratio = second.seconds / bare.seconds, second.cpu_seconds / bare.cpu_seconds
    by_class = Counter(test.partition("::")[0] for test in second.having("passed"))
    yield Row(
        f"{' + '.join(map(str, by_class.values()))} {work}, second night",
        str(second),
        f"bare: {bare}",
        f"{ratio:.2f} ({cpu_ratio:.2f} of the CPU time)",
        f"{target}",
        is_same and ratio <= target,
    )


def ahead_of_time(folder, repeat, numbers=None):
    yield from _second_night("AOTInductor tests", numbers or {AOT: 105}, 0.2, folder)


def just_in_time(folder, repeat, numbers=None):
    work = "tests of test_cpu_repro and test_torchinductor"
    yield from _second_night(work, numbers or {REPRO: 106, JIT: 212}, 0.5, folder)


def first_night(folder, repeat, numbers=None):
    """Both sides run at once, so that whatever else slows the machine slows them alike."""
    bench, release = CompileBench(folder), folder / "release"
    release.mkdir()
    archive = subprocess.check_output(["git", "archive", LAST_RELEASE], cwd=ROOT)
    subprocess.run(["tar", "x"], input=archive, cwd=release, check=True)
    files = bench.choose(numbers or {AOT: 6, JIT: 16, REPRO: 8})
    with ThreadPoolExecutor(2) as pool:
        old = pool.submit(bench.night, "release", files, "--jobs", "1", source=release)
        new = pool.submit(bench.night, "first", files, "--jobs", "1")
    before, now = old.result(), new.result()
    ratio = now.cpu_seconds / before.cpu_seconds
    yield Row(
        f"{len(now.statuses)} tests of Inductor, first night",
        str(now),
        f"0.3: {before}",
        f"{ratio:.2f} of the CPU time",
        "1.05",
        _have_the_same_results(before, now) and ratio <= 1.05,
    )


def tests_of_caches(folder, repeat, files=FILES_THAT_TEST_CACHES):
    bench = CompileBench(folder)
    empty, full = bench.night("empty", files), bench.night("full", files)
    without = bench.night("none", files, "--no-compile-store")
    is_same = _have_the_same_results(without, empty, full)
    yield Row(
        f"{len(without.having('passed'))} tests of Inductor's caches",
        f"empty store: {empty}; full: {full}",
        f"no store: {without}",
        "the same results" if is_same else "other results",
        "the same results",
        is_same,
    )
