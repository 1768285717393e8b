"""Signals, and a dead device."""

import json
import signal

import pytest

from tests.support import ROOT, finish, processes_in, wait_until

WAITS_ONCE = """
    import time
    from light import first_time, tell

    def test_a():
        tell("a")

    def test_b():
        if first_time("term") or first_time("kill"):
            time.sleep(900)

    def test_z():
        tell("z")
"""


@pytest.mark.slow
def test_sigterm_to_nox_then_sigkill_then_resume(project):
    project.add_tests("test_tg_waits.py", WAITS_ONCE)
    options = ["--include", "test_tg_waits", "--skiplists", "skiplists", *project.target]
    nox = project.start(
        "-f", ROOT / "noxfile.py", "-s", "default", "smoke", "--", *options, module="nox"
    )
    wait_until((project.folder / "state/term").exists)
    nox.terminate()
    assert finish(nox).status != 0
    assert processes_in(project.tree) == []
    partial = project.results("test-results/default")
    assert partial.report["verdict"] == "incomplete"
    assert partial.statuses() == {"test_a": "passed", "test_b": "missing", "test_z": "missing"}
    assert not (project.folder / "test-results/smoke").exists()

    second = project.start("run", "default", "--resume", *options)
    wait_until((project.folder / "state/kill").exists)
    second.send_signal(signal.SIGKILL)
    finish(second)
    wait_until(lambda: not processes_in(project.tree), 20)
    assert json.loads((partial.path / "report.json").read_text())["verdict"] == "incomplete"

    assert project.torchgate("run", "default", "--resume", *options).status == 0
    assert set(project.results("test-results/default").statuses().values()) == {"passed"}
    assert (project.folder / "state/told").read_text().split() == ["a", "z"]


def test_a_device_that_drops_out_makes_the_skips_missing(project):
    body = """
        import pytest
        from light import first_time

        def test_a():
            first_time("dead")

        def test_b():
            pytest.skip("no GPU")

        def test_c():
            raise RuntimeError("HIP error")
    """
    project.add_tests("test_tg_device.py", body)
    project.write(
        "skiplists/suites.yaml", "version: 1\ndefaults: {health_check: test ! -e state/dead}"
    )
    done = project.run("run", "default", "--include", "test_tg_device")
    statuses = project.results("test-results/default").statuses()
    assert done.status == 3
    assert statuses == {"test_a": "passed", "test_b": "missing", "test_c": "missing"}
    assert "worker 1 lost its device" in done.out


def test_a_file_that_run_test_drops_is_excluded_or_refused(project):
    project.add_tests("test_xpu.py", "")
    project.write(
        "skiplists/suites.yaml", "version: 1\nsuites: {mine: {files: [test_xpu, test_tg_empty]}}"
    )
    done = project.run("run", "mine", "--jobs", 1)
    statuses = project.results("test-results/mine").statuses()
    assert statuses == {"test_xpu.py": "excluded", "test_tg_empty.py": "empty"}
    assert done.status == 3
    assert done.out.startswith("mine: 1 file (and 1 that run_test.py excludes) ")
    assert "[1/1] test_tg_empty.py: " in done.out
    assert "no test passed or failed" in done.out
    named = project.run("run", "default", "--include", "test_xpu")
    assert named.status == 2
    assert "run_test.py excludes test_xpu.py" in named.err
