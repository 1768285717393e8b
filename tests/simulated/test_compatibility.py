"""Going on from run folders that earlier releases made, on this same stand-in."""

import json
import platform
import shutil
from pathlib import Path

import pytest

from runner.pytorch.environment import FIXED
from tests.support import RESOURCES, Folder

V1 = RESOURCES / "formats" / "v1"


def restore(fake, name):
    """The folder, as if it had been made on this machine."""
    shutil.copy(V1 / "test_stored.py", fake.tree / "test")
    report = Path(shutil.copytree(V1 / name, fake.folder / "test-results/default"), "report.json")
    stored = json.loads(report.read_text())
    stored["runs"][0]["facts"] |= {"python": platform.python_version(), "arch": platform.machine()}
    report.write_text(json.dumps(stored))
    for state in ("aborted", "asleep"):
        fake.write(f"state/{state}", "")


def test_an_interrupted_run_is_resumed(fake):
    restore(fake, "interrupted")
    assert fake.run("run", "default", "--resume", "--jobs", 1).status == 1
    assert fake.results("test-results/default").all() == Folder(V1 / "finished").all()
    # The finished test got no new attempt. It ran once more, to lead in to the crash after it.
    assert fake.results("test-results/default").outcomes("test_a_passes") == ["passed"]
    assert (fake.folder / "state/told").read_text() == "a\n"


def test_a_finished_run_is_reproduced_from_its_journals(fake):
    restore(fake, "finished")
    done = fake.run("repro", "test-results", "test_b_aborts_once", "--with-predecessors")
    assert done.last_line == "PASS: 0 of 1 attempt failed (0%)"
    assert (fake.folder / "state/told").read_text() == "a\n"


@pytest.mark.slow
def test_a_run_that_0_2_stopped_is_resumed(fake):
    """It recorded no packages, so none is compared. What depends on the machine is filled in."""
    old = RESOURCES / "formats" / "0.2"
    shutil.copy(old / "test_stored.py", fake.tree / "test")
    shutil.copytree(old / "skiplists", fake.folder / "skiplists", dirs_exist_ok=True)
    command = ("run", "nightly", "--fact", "blas=mkl", "--jobs", 1)
    fake.run(*command, "--out", "fresh")
    [fresh] = fake.results("fresh/nightly").report["runs"]
    report = shutil.copytree(old / "stopped", fake.folder / "test-results/nightly") / "report.json"
    stored = json.loads(report.read_text())
    stored["runs"][0] |= {name: fresh[name] for name in ("facts", "environment", "sources")}
    report.write_text(json.dumps(stored))
    assert fake.run(*command, "--resume").last_line == "PASS: 5 passed"
    assert (fake.folder / "state/told").read_text() == "a\n"  # told once, by the fresh run


def test_a_run_that_0_3_stopped_is_resumed(fake):
    """What depends on the machine is filled in, as far as that release recorded it."""
    old = RESOURCES / "formats" / "0.3"
    shutil.copy(RESOURCES / "formats/0.2/test_stored.py", fake.tree / "test")
    shutil.copy(old / "test_green.py", fake.tree / "test")
    shutil.copytree(old / "skiplists", fake.folder / "skiplists", dirs_exist_ok=True)
    command = ("run", "nightly", "--fact", "blas=mkl", "--jobs", 1)
    fake.run(*command, "--out", "fresh")
    [fresh] = fake.results("fresh/nightly").report["runs"]
    fresh["software"].pop("modules", None)
    report = shutil.copytree(old / "stopped", fake.folder / "test-results/nightly") / "report.json"
    stored = json.loads(report.read_text())
    [run] = stored["runs"]
    run |= {name: fresh[name] for name in ("facts", "sources", "software")}
    run["environment"] |= {
        name: value for name, value in fresh["environment"].items() if name not in FIXED
    }
    run["environment"] = {n: v for n, v in run["environment"].items() if n in fresh["environment"]}
    report.write_text(json.dumps(stored))
    assert fake.run(*command, "--resume").last_line == "PASS: 12 passed"
    assert (fake.folder / "state/told").read_text() == "a\n"  # told once, by the fresh run
