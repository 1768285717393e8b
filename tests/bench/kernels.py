"""`--record-kernels`, `--kernel` and suspects, on real files with broken kernels.

A whole run for each broken kernel would take over an hour, and is not needed. A kernel can break
only the tests that reach it. So one run with a shim around each kernel, which owes nothing to the
recorder, lists the tests that it can break, and `--kernel` must run all of those. The failures of
that narrowed run, laid over the healthy night, are then the red night from which to find suspects.

Many kernels break no test or one, which is no evidence, or break every import. So suspects are
counted twice: for the first kernels that were drawn, and for the first that break several tests.

Every run has one worker, and its time is the CPU time of the whole command.
"""

import math
import random
import shutil
import statistics
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from msgspec.structs import replace

from runner.assessment.report import assess
from runner.compare.past import Past
from runner.model.records import FAILURES, Attempt, Outcome
from runner.operators.kernels.choice import KernelSearch, choose
from runner.operators.kernels.file_calls import Setup
from runner.operators.kernels.names import forms_among
from runner.pytorch import sample
from runner.reports.advice import Advice
from runner.reports.view import ReportView
from runner.store.folder import read_runs
from runner.table.loader import load_table, table_files
from tests.bench.measure import TORCHGATE, Row, run, timed
from tests.support import RESOURCES, ROOT, environment

FILES = """
    test_module_tracker nn/test_dropout nn/test_embedding nn/test_lazy_modules
    nn/test_load_state_dict nn/test_module_hooks nn/test_packed_sequence nn/test_parametrization
    nn/test_pruning test_autocast test_complex test_dlpack test_flop_counter test_functionalization
    test_indexing test_legacy_vmap test_namedtensor test_namedtuple_return_api test_native_functions
    test_numpy_interop test_scatter_gather_ops test_segment_reductions test_shape_ops
    test_sort_and_select test_stateless test_subclass test_type_info test_type_promotion
    test_view_ops test_comparison_utils
""".split()  # noqa: SIM905
RED_FILES = ["test_namedtuple_return_api", "test_numpy_interop"]
"""Each has a test that fails on the sample."""
SEED, BROKEN_KERNELS, FLAKY_NIGHTS = 3, 20, 50
"""The score of suspects was chosen with seeds 1 and 2."""
CANDIDATES = 200
"""So many kernels are drawn and watched. Those that any test reaches are broken in turn."""
MOST_FILES_TIMED = 5
"""A kernel that needs more files is far from the target anyway. It runs warm, and untimed."""
LIST_KERNELS = "import torch, tg_shims; print(*{kernel for kernel, _ in tg_shims.overloads()})"


@dataclass
class Breakage:
    kernel: str
    can_break: int
    left_out: int = 0
    """How many of the tests that it can break were not run."""
    broke: int = 0
    seconds: float = math.inf
    suspects: tuple = ()


class KernelBench:
    def __init__(self, folder):
        self.installed, self.folder = sample.install(), folder
        self.tree = shutil.copytree(self.installed.tree, folder / "tree", dirs_exist_ok=True)
        self.path = f"{ROOT}:{RESOURCES / 'shims'}"

    def gate(self, out, *options, files=FILES, **variables):
        """The run, and the CPU seconds of the command."""
        target = ["--pytorch", self.tree, "--python", self.installed.python]
        command = [*TORCHGATE, "run", "default", *target, "--jobs", "1", "--retries", "0"]
        command += ["--timeout", "5m", "--out", out, *options, "--include", *files]
        _, seconds = timed(command, self.folder, PYTHONPATH=self.path, **variables)
        return read_runs(self.folder / out / "default")[0], seconds

    def list_failures(self, night):
        """A team's table has its known failures, so that no retry adds to the time."""
        (self.folder / "skiplists").mkdir()
        run([*TORCHGATE, "add", night.folder, "--write"], self.folder, PYTHONPATH=self.path)

    def reach_of_random_kernels(self, healthy):
        """For each kernel, in the order in which they were drawn: the tests that it can break."""
        command = [self.installed.python, "-c", LIST_KERNELS]
        listed = subprocess.check_output(command, env=environment(PYTHONPATH=self.path), text=True)
        candidates = random.Random(SEED).sample(sorted(listed.split()), CANDIDATES)
        log = self.folder / "reached.txt"
        watched, _ = self.gate(
            "shims", "--warm", SHIM_WATCH=" ".join(candidates), SHIM_LOG=str(log)
        )
        tests = {record.id for record in healthy.records if not record.id.is_file}
        reach = {kernel: set() for kernel in candidates}
        for line in log.read_text().splitlines():
            kernel, program, current = line.split("\t")
            reach[kernel] |= _tests_behind(program, current, tests)
        return {kernel: tests for kernel, tests in reach.items() if tests}, watched

    def break_kernel(self, kernel, how, can_break, healthy):
        files = self._files_to_start(kernel, healthy)
        if files == len(FILES) and how == "SHIM_RAISE":  # Every file would fail at import.
            return Breakage(kernel, len(can_break))
        options = ["--kernel", kernel, "--baseline", healthy.folder]
        options += ["--warm"] if files > MOST_FILES_TIMED else []
        broken, seconds = self.gate(f"broken-{kernel}", *options, **{how: kernel})
        results = {record.key: record for record in broken.records if record.attempts}
        # A file that fails at import has run as much as it can.
        left_out = {test for test in can_break if (test, "") not in results}
        left_out = {test for test in left_out if not _has_failed(results.get((test.file, "")))}
        newly_failing = _failures(broken) - _failures(healthy)
        return Breakage(
            kernel,
            len(can_break),
            len(left_out),
            len(newly_failing),
            seconds if files <= MOST_FILES_TIMED else math.inf,
            _suspects(healthy, results),
        )

    def _files_to_start(self, kernel, healthy):
        [torch] = self.installed.python.parents[1].glob("lib/python3.11/site-packages/torch")
        setup, tests = Setup.of(healthy.info), self.tree / "test"
        files = healthy.info.files
        search = KernelSearch([kernel], files, bool, setup, tests, torch, is_known_to_fail=bool)
        choice = choose(healthy.kernels, search)
        if len(choice.whole_files) == len(FILES):
            return len(FILES)
        return min(len(choice.tests) + len(choice.whole_files), len(FILES) - 1)


def _tests_behind(program, current, tests):
    """The tests that depend on a call. Outside a test, that is all of its file, or of all files."""
    node, _, phase = current.removeprefix("test/").rpartition(" ")
    if phase == "(call)" and node in tests:
        return {test for test in tests if test == node}
    file = node.partition("::")[0] or program
    return {test for test in tests if test.file == file} or tests


def _has_failed(record):
    return record is not None and record.attempts[-1].outcome in FAILURES


def _failures(night):
    return {record.key for record in night.records if record.attempts and _has_failed(record)}


def _differences(night, other):
    def outcomes(run):
        return {(r.key, r.attempts[0].outcome) for r in run.records if r.attempts}

    return len({key for key, _ in outcomes(night) ^ outcomes(other)})


def _suspects(healthy, changed):
    """The suspects on a night that is like the healthy one, but for some results."""
    records = [changed.get(record.key, record) for record in healthy.records]
    night = replace(healthy, info=replace(healthy.info, id="red"), records=records)
    table = load_table(table_files(healthy.folder.parents[1] / "skiplists"))
    report = assess([night], table, past=Past([healthy]))
    return tuple(suspect.kernel for suspect in ReportView(report, Advice()).suspects)


def _flaky_nights_with_a_suspect(healthy):
    chance, failed = random.Random(SEED), (Attempt(Outcome.FAILED, 0, "by chance"),)
    passing = [r for r in healthy.records if r.ran and not (r.id.is_file or _has_failed(r))]
    named = 0
    for _ in range(FLAKY_NIGHTS):
        flakes = chance.sample(passing, chance.randint(2, 20))
        named += bool(_suspects(healthy, {r.key: replace(r, attempts=failed) for r in flakes}))
    return named


def broken_kernels(folder, repeat):
    """Each run is made once, since all of them together take half an hour."""
    bench = KernelBench(folder)
    first, _ = bench.gate("first", "--record-kernels", files=RED_FILES)  # builds the observer
    bench.list_failures(first)
    with ThreadPoolExecutor(2) as pool:  # Whatever else slows the machine then slows both alike.
        without = pool.submit(bench.gate, "plain")
        with_recorder = pool.submit(bench.gate, "recorded", "--record-kernels")
    (plain, whole), (healthy, recording) = without.result(), with_recorder.result()
    yield from _recording_rows(healthy, recording, plain, whole)

    reach, watched = bench.reach_of_random_kernels(healthy)
    print(f"the shims changed {_differences(watched, plain)} results")
    breakages = []
    for number, (kernel, can_break) in enumerate(reach.items()):
        if number >= BROKEN_KERNELS and len(_with_evidence(breakages)) >= BROKEN_KERNELS:
            break
        if number >= BROKEN_KERNELS and len(can_break) == 1:
            continue
        how = "SHIM_SPOIL" if number % 2 else "SHIM_RAISE"
        breakages.append(bench.break_kernel(kernel, how, can_break, healthy))
        print(how, breakages[-1], flush=True)
    yield from _breakage_rows(breakages[:BROKEN_KERNELS], whole)
    yield _suspect_row("drawn", breakages[:BROKEN_KERNELS])
    yield _suspect_row("that break several tests", _with_evidence(breakages))

    named = _flaky_nights_with_a_suspect(healthy)
    work = f"suspects: {FLAKY_NIGHTS} nights with 2 to 20 random failures"
    yield Row(work, f"{named} name one", "", "", "none", not named)


def _recording_rows(healthy, recording, plain, whole):
    tests = sum(not record.id.is_file for record in healthy.records)
    cost, differences = recording / whole - 1, _differences(healthy, plain)
    work = f"--record-kernels: {tests:,} tests in {len(FILES)} files"
    result = f"{cost:+.1%}, {differences} other results"
    is_met = cost <= 0.05 and not differences
    yield Row(work, f"{recording:.0f} s", f"without: {whole:.0f} s", result, "5%, 0", is_met)
    size = sum(map(len, healthy.kernels.files.values()))
    scaled = size * 300_000 / tests / 1e6
    result = f"{scaled:.1f} MB for 300,000"
    yield Row("the record's size", f"{size / 1e3:.0f} kB", "", result, "10 MB", scaled <= 10)


def _breakage_rows(breakages, whole):
    work = f"--kernel: {len(breakages)} broken kernels"
    can_break = sum(breakage.can_break for breakage in breakages)
    left_out = sum(breakage.left_out for breakage in breakages)
    against = f"can break: {can_break:,}"
    yield Row(f"{work}, tests left out", str(left_out), against, "", "0", not left_out)
    median = statistics.median(breakage.seconds for breakage in breakages)
    share, against = median / whole, f"whole: {whole:.0f} s"
    yield Row(f"{work}, median", f"{median:.0f} s", against, f"{share:.0%}", "10%", share < 0.1)


def _with_evidence(breakages):
    return [breakage for breakage in breakages if breakage.broke > 1]


def _suspect_row(which, breakages):
    """A kernel's in-place form counts as the kernel, since `--kernel` runs the same tests."""
    first = sum(bool(forms_among(each.suspects[:1], [each.kernel])) for each in breakages)
    work = f"first suspect: the first {len(breakages)} kernels {which}"
    against = f"{len(_with_evidence(breakages))} broke several tests"
    return Row(work, str(first), against, "", "16", first >= 16)
