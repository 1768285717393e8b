"""Nothing under `--out` holds a secret at any moment, and a kill loses no result."""

import signal

import pytest

from tests.support import finish, wait_until

# Every piece of each secret has the letters `ZqK`, which nothing else in a run folder has.
KEY = "sk-" + "".join(f"ZqK{number}" for number in range(30))
LEAKS = """
    import os, pathlib, time, unittest
    from _pytest._io.saferepr import saferepr

    KEY = os.environ["API_KEY"]
    UNNAMED = KEY.replace("sk-", "").replace("1", "x")

    class TestHub(unittest.TestCase):
        def test_a_prints(self):
            os.write(2, f"{KEY}\\n".encode())

        def test_b_compares(self):
            # What pytest would say, if PyTorch's pytest.ini did not ask for plain asserts.
            self.fail(f"assert {saferepr(KEY, 30)} == 'expired'")

        def test_c_compares_by_unittest(self):
            self.assertEqual(KEY, "expired")

        def test_d_fetches(self):
            raise OSError(f"401 for https://hub/a?token={UNNAMED} with Bearer {UNNAMED}")

        def test_e_waits(self):
            if not pathlib.Path(os.environ["STATE"], "go").exists():
                pathlib.Path(os.environ["STATE"], "waiting").touch()
                time.sleep(300)
"""


def leaks(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return [path.name for path in files if b"ZqK" in path.read_bytes()]


@pytest.mark.slow
@pytest.mark.parametrize("same_machine", [True, False])
def test_a_kill_leaves_no_secret_and_loses_no_result(project, same_machine, tmp_path_factory):
    project.add_tests("test_hub.py", LEAKS)
    out, temporary = project.folder / "test-results", tmp_path_factory.mktemp("t")
    command = ["run", "default", "--include", "test_hub", "--retries", 0, *project.target]
    process = project.start(*command, API_KEY=KEY, TMPDIR=str(temporary))
    wait_until((project.folder / "state/waiting").exists)
    if not same_machine:
        saved = out / "default/logs/001/result.msgpack"
        wait_until(lambda: saved.exists() and b"401 for" in saved.read_bytes())
    process.send_signal(signal.SIGKILL)
    finish(process)
    assert leaks(out) == []

    (project.folder / "state/go").touch()
    elsewhere = temporary if same_machine else tmp_path_factory.mktemp("t")
    done = project.torchgate(*command, "--resume", API_KEY=KEY, TMPDIR=str(elsewhere))
    assert done.last_line.startswith("FAIL: 3 regressions")
    assert "ZqK" not in done.text
    assert leaks(out) == []
    assert list(elsewhere.iterdir()) == []
    results = project.results("test-results/default")
    assert results.find("test_d_fetches")["attempts"][0]["log"].startswith("logs/001.log")
    assert "*...*" in results.message("test_b_compares")
    assert results.outcomes("test_a_prints") == ["passed"]

    assert project.torchgate("add", "test-results", "--write").status == 0
    assert leaks(project.folder / "skiplists") == []
    assert project.torchgate(*command, API_KEY="tok_" + "9f3b" * 20).status == 0
