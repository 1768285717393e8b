"""What the tests share: running torchgate, and reading or making run folders."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from runner.assessment.report import assess
from runner.judge.voiding import mark_unfinished
from runner.model.facts import Facts
from runner.model.ids import TestId
from runner.model.records import Attempt, Outcome, Record
from runner.model.runs import FileInfo, Run, RunInfo, RunKind
from runner.pytorch.environment import FIXED
from runner.pytorch.inspect_torch import PACKAGES
from runner.pytorch.switches import REMOVED
from runner.reports.advice import Advice
from runner.reports.publish import publish
from runner.reports.view import ReportView
from runner.store.folder import Header, read_header
from runner.table.loader import TableFile
from runner.table.model import Table

ROOT = Path(__file__).parents[1]
RESOURCES = ROOT / "tests" / "resources"
CPU = Facts("cpu", "x86_64", "linux", "default", torch="2.12.0", python="3.11.7", devices="0")
GFX942 = CPU.updated({"platform": "rocm", "arch": "gfx942", "runtime": "7.1", "devices": "8"})

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs links or a POSIX shell")

# What would let the machine that runs these tests leak into them.
OUTSIDE = (
    *REMOVED,
    *FIXED,
    "PYTORCH_DIR",
    "TORCHGATE_PYTHON",
    *("GITHUB_ACTIONS", "GITLAB_CI", "BUILDKITE", "FORCE_COLOR", "NO_COLOR"),
    "GITHUB_STEP_SUMMARY",
    "GITHUB_OUTPUT",
)


@dataclass
class Done:
    status: int
    out: str
    err: str = ""

    @property
    def text(self):
        return self.out + self.err

    @property
    def last_line(self):
        return self.out.strip().splitlines()[-1]


def environment(**more):
    ours = {name: value for name, value in os.environ.items() if name not in OUTSIDE}
    return {**ours, "PYTHONPATH": str(ROOT), **more}


def start(cwd, *arguments, module="runner", **variables):
    return subprocess.Popen(
        [sys.executable, "-m", module, *map(str, arguments)],
        cwd=cwd,
        env=environment(**variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process, timeout=540):
    try:
        out, err = process.communicate(timeout=timeout)
    finally:
        process.kill()
    print(out, err)
    return Done(process.returncode, out, err)


def torchgate(cwd, *arguments, **variables):
    """Run the command as a process of its own."""
    return finish(start(cwd, *arguments, **variables))


def wait_until(condition, seconds=180):
    give_up = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.05)


def processes_in(folder):
    """The live processes whose working folder is under `folder`."""
    return [
        process
        for process in psutil.process_iter(["cwd"])
        if process.info["cwd"] and Path(process.info["cwd"]).is_relative_to(folder)
    ]


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(textwrap.dedent(text).lstrip("\n").encode())
    return path


def entries(*lines):
    """A table's text, from one flow mapping's content for each entry."""
    return "version: 1\nentries:\n" + "".join(f"  - {{reason: why, {line}}}\n" for line in lines)


def table_of(text):
    file = TableFile(Path("table.yaml"), textwrap.dedent(text))
    assert file.document.problems == []
    return Table(file.rules)


class Folder:
    """A run folder, read as a script would read it."""

    def __init__(self, path):
        self.path = Path(path)
        self.report = json.loads((self.path / "report.json").read_bytes())
        lines = (self.path / "results.jsonl").read_bytes().splitlines()
        self.results = [json.loads(line) for line in lines]

    def find(self, ending, variant=""):
        [found] = [r for r in self.results if r["id"].endswith(ending) and r["variant"] == variant]
        return found

    def status(self, ending, variant=""):
        return self.find(ending, variant)["status"]

    def outcomes(self, ending, variant=""):
        return [attempt["outcome"] for attempt in self.find(ending, variant)["attempts"]]

    def message(self, ending, variant=""):
        return self.find(ending, variant)["attempts"][0]["message"]

    def statuses(self, file=""):
        """By the last part of each id."""
        ours = (r for r in self.results if r["id"].startswith(file))
        return {r["id"].rpartition("::")[2]: r["status"] for r in ours}

    def all(self):
        return sorted((r["id"], r["variant"], r["status"]) for r in self.results)


def attempts(spelling):
    """Attempts from words such as `failed:boom,passed`."""
    pairs = (word.partition(":") for word in spelling.split(",") if word)
    return tuple(Attempt(Outcome(outcome), 0.1, message) for outcome, _, message in pairs)


def op_test(op, dtype="", name="test_out", file="test_ops.py"):
    """The id of an OpInfo test, with its operator and dtype."""
    words = "_".join(filter(None, (name, op, "cpu", dtype))).replace(".", "_").replace(",", "_")
    return TestId(f"{file}::TestCommonCPU::{words}").with_operator(op, dtype)


def _as_id(text):
    return text if isinstance(text, TestId) else TestId(text)


def store_run(folder, results, facts=CPU, **fields):
    """A run folder with these results: attempts by id, or by (id, variant)."""
    keys = {(key, "") if isinstance(key, str) else key: value for key, value in results.items()}
    records = [
        Record(_as_id(key[0]), key[1], attempts(value) if isinstance(value, str) else value)
        for key, value in keys.items()
    ]
    totals = Counter(record.id.file for record in records if not record.id.is_file)
    files = {
        file: FileInfo(total=totals[file], passes=min(totals[file], 1), seconds=10)
        for file in dict.fromkeys(record.id.file for record in records)
    }
    defaults = {"id": str(folder), "kind": RunKind.GATE, "files": files, "build": facts.torch}
    info = RunInfo(suite=facts.suite, facts=facts, **{**defaults, **fields})
    publish(
        ReportView(assess([Run(info, records, Path(folder))], Table()), Advice()),
        Path(folder),
        merged=False,
    )
    return Path(folder)


def interrupt(folder):
    """Make a run folder look as if torchgate had been killed just after the last test."""
    mark_unfinished(folder, Header(runs=read_header(folder).runs), "the run did not finish")


def copy_resources(name, into):
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(RESOURCES / name, into, dirs_exist_ok=True, ignore=ignore)


@dataclass
class Project:
    """A working folder with a table, beside a PyTorch tree."""

    folder: Path
    tree: Path
    python: Path
    is_warm = False

    def __post_init__(self):
        (self.folder / "skiplists").mkdir()
        (self.folder / "state").mkdir()

    @property
    def target(self):
        return ["--pytorch", self.tree, "--python", self.python]

    @property
    def variables(self):
        shared = os.pathsep.join([str(ROOT), str(RESOURCES / "light")])
        state = str(self.folder / "state")
        cache = str(self.folder / "cache")  # No test uses the developer's compile store.
        variables = {"STATE": state, "TORCHGATE_CACHE": cache}
        return {**variables, "PYTHONPATH": shared, "PYTHONDONTWRITEBYTECODE": ""}

    def start(self, *arguments, module="runner", **variables):
        if self.is_warm and arguments[0] in ("run", "probe", "repro"):
            arguments = (*arguments, "--warm")
        return start(self.folder, *arguments, module=module, **self.variables, **variables)

    def torchgate(self, *arguments, **variables):
        return finish(self.start(*arguments, **variables))

    def run(self, *arguments, **variables):
        return self.torchgate(*arguments, *self.target, **variables)

    def results(self, name):
        return Folder(self.folder / name)

    def write(self, name, text):
        return write(self.folder / name, text)

    def add_tests(self, name, body):
        ending = (
            '\n\nif __name__ == "__main__":\n    from light import run_tests\n    run_tests()\n'
        )
        path = write(self.tree / "test" / name, body)
        path.write_text(path.read_text() + ending)


class OnCpu(Project):
    """pip's torch for Linux is often a CUDA build, which runs on the CPU only when asked to."""

    @property
    def target(self):
        return [*super().target, "--fact", "platform=cpu"]


class Fake(Project):
    @property
    def variables(self):
        variables = super().variables
        path = os.pathsep.join([variables["PYTHONPATH"], str(self.tree / "site")])
        return {**variables, "PYTHONPATH": path}


def make_fake(folder):
    tree = folder / "pytorch"
    copy_resources("fake", tree)
    for name in PACKAGES[1:]:
        metadata = f"Name: {name}\nVersion: 1\n"
        write(tree / f"site/{name.replace('-', '_')}-1.dist-info/METADATA", metadata)
    fake = Fake(folder, tree, sys.executable)
    fake.add_tests("test_green.py", "def test_a(): pass\ndef test_b(): pass\n")
    return fake
