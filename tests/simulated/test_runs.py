import json
import signal
import subprocess

import pytest

from tests.support import entries, environment, finish, interrupt, processes_in, wait_until

SLEEPS = """
    import time
    from light import first_time

    def test_sleeps():
        first_time("asleep")
        time.sleep(900)
"""


def verdict(fake, name="default"):
    return json.loads((fake.folder / "test-results" / name / "report.json").read_text())["verdict"]


@pytest.mark.slow
def test_a_hang_is_confirmed_once(fake):
    fake.add_tests("test_hang.py", SLEEPS)
    assert fake.run("run", "default", "--timeout", 1).status == 1
    assert fake.results("test-results/default").outcomes("test_sleeps") == ["timeout", "timeout"]


@pytest.mark.slow
def test_the_deadline_leaves_a_partial_report_that_a_new_skip_and_resume_finish(fake):
    fake.add_tests("test_hang.py", SLEEPS)
    done = fake.run("run", "default", "--deadline", 6, "--jobs", 1)
    assert done.status == 3
    assert "stopped at the deadline of 6 s" in done.out
    assert processes_in(fake.tree) == []
    fake.write("skiplists/table.yaml", entries("tests: test_hang.py::test_sleeps"))
    assert fake.run("run", "default", "--resume").status == 0


@pytest.mark.slow
def test_an_old_pass_never_survives_and_a_second_run_is_kept_out(fake):
    assert fake.run("run", "default").status == 0
    fake.add_tests("test_hang.py", SLEEPS)
    running = fake.start("run", "default", *fake.target)
    wait_until((fake.folder / "state/asleep").exists)
    assert verdict(fake) == "incomplete"
    assert "another run is writing to" in fake.run("run", "default").err
    assert fake.run("run", "default", "--include", "test_green", "--out", "elsewhere").status == 0
    running.send_signal(signal.SIGINT)
    done = finish(running)
    assert done.status == 3
    assert "stopped by SIGINT" in done.out
    assert processes_in(fake.tree) == []


@pytest.mark.slow
def test_a_full_disk_is_incomplete_and_can_be_resumed(fake):
    """A limit on the size of files stands in for the full disk."""
    body = """
        import pytest
        from light import tell

        @pytest.mark.parametrize("number", range(400))
        def test_number(number):
            tell(number)
    """
    fake.add_tests("test_many.py", body)
    command = ["-m", "runner", "run", "default", *fake.target, "--jobs", "1", "--retries", "9"]
    limited = ["sh", "-c", 'ulimit -f 80; exec "$@"', "sh", fake.python, *command]
    variables = environment(**{**fake.variables, "PYTHONDONTWRITEBYTECODE": "1"})
    assert subprocess.call(limited, cwd=fake.folder, env=variables) == 3
    assert verdict(fake) == "incomplete"
    assert fake.run("run", "default", "--resume", "--retries", 9).status == 0
    assert len(fake.results("test-results/default").results) >= 402


@pytest.mark.slow
def test_out_keeps_other_peoples_files_and_drops_old_results(fake):
    fake.add_tests("test_old.py", "def test_old(): pass")
    fake.run("run", "default")
    theirs = [
        fake.write(f"test-results/default/{name}", "mine") for name in ("a.xml", "logs/001/a")
    ]
    assert fake.run("run", "default", "--include", "test_green").status == 0
    assert list(fake.results("test-results/default").statuses()) == ["test_a", "test_b"]
    assert all(path.exists() for path in theirs)
    foreign = fake.write("other/default/junit.xml", "mine")
    assert fake.run("run", "default", "--out", "other").status == 2
    assert foreign.read_text() == "mine"


@pytest.mark.slow
def test_a_run_folder_holds_no_secret_and_masking_changes_no_result(fake):
    source = """
        import os, pytest
        @pytest.mark.parametrize("value", [os.environ["PROXY"], "float16"])
        def test_get(value): raise OSError(f"the backend refused {value} {os.environ['API_TOKEN']}")
    """
    fake.add_tests("test_hub.py", source)
    listed = "expect: fail, error: backend refused, tests: 'test_hub.py::test_get[float16]'"
    skipped = "tests: 'test_hub.py::test_get[http://me:(secret)@host]'"
    fake.write("skiplists/t.yaml", entries(listed, skipped))
    secrets = {"API_TOKEN": "hunter2", "PROXY": "http://me:hunter2@host", "OMP_NUM_THREADS": "3"}
    words = {f"{word}_KEY": word for word in ("Running", "backend", "float16", "failure")}
    statuses = {"test_get[float16]": "xfail", "test_get[http://me:(secret)@host]": "deselected"}
    for more in ([], ["--resume"]):
        assert fake.run("run", "default", *more, **secrets, **words).status == 0
        assert fake.results("test-results/default").statuses("test_hub") == statuses
        interrupt(fake.folder / "test-results/default")
    assert not (fake.folder / "test-results/default/logs/003.log").exists()
    assert fake.run("run", "default", "--resume", **secrets, **words).status == 0
    assert fake.torchgate("report", "test-results/default", "--out", "elsewhere").status == 0
    files = [path for path in (fake.folder / "test-results").rglob("*") if path.is_file()]
    assert not any(b"hunter2" in path.read_bytes() for path in files)
    [info] = fake.results("test-results/default").report["runs"]
    assert info["environment"].items() >= {"OMP_NUM_THREADS": "3", "PYTHONHASHSEED": "1"}.items()


def test_strict_fails_on_a_recovered_test(fake):
    fake.add_tests(
        "test_once.py", "from light import *\ndef test_once(): assert not first_time('x')"
    )
    assert fake.run("run", "default").last_line == "PASS: 2 passed, 1 recovered"
    assert fake.torchgate("report", "test-results", "--strict").status == 1


def test_a_skipped_file_is_never_imported_and_a_fixed_one_is_an_xpass(fake):
    fake.add_tests("test_bomb.py", "from light import tell\ntell('imported')")
    table = entries("tests: test_bomb", "expect: fail, tests: test_green")
    fake.write("skiplists/table.yaml", table)
    assert fake.run("run", "default").status == 1
    statuses = fake.results("test-results/default").statuses()
    assert statuses["test_bomb.py"] == "deselected"
    assert statuses["test_green.py"] == "xpass"
    assert not (fake.folder / "state/told").exists()


def test_names_that_change_in_every_process_cannot_make_the_rounds_endless(fake):
    body = """
        import os, pytest

        @pytest.mark.parametrize("name", [os.urandom(4).hex() for _ in range(3)])
        def test_random(name):
            os.abort()
    """
    fake.add_tests("test_random.py", body)
    assert fake.run("run", "default", "--include", "test_random").status == 1


@pytest.mark.slow
def test_shards_with_no_plan_cover_every_file_once(fake):
    for number in range(5):
        fake.add_tests(f"test_file{number}.py", "def test_a(): pass")
    for shard in ("1/2", "2/2"):
        assert fake.run("run", "default", "--shard", shard, "--jobs", 1).status == 0
    assert fake.torchgate("report", "test-results").last_line == "PASS: 7 passed"


def test_one_skipped_subtest_does_not_hide_that_the_rest_pass(fake):
    body = """
        import unittest

        class TestSome(unittest.TestCase):
            def test_fixed(self):
                for number in range(2):
                    with self.subTest(number):
                        number or self.skipTest("not this one")
    """
    fake.add_tests("test_some.py", body)
    fake.write("skiplists/table.yaml", entries("expect: fail, tests: '*::test_fixed'"))
    assert fake.run("run", "default", "--retries", 0).last_line == "FAIL: 1 XPASS"


def test_a_pool_that_is_started_first_is_not_taken_for_the_end(fake):
    assert fake.run("run", "default", FAKE_POOL_FIRST="1").last_line == "PASS: 2 passed"


@pytest.mark.parametrize(
    ("body", "statuses"),
    [
        ("import absent", {"test_last.py": "regression"}),
        ("import os\ndef test_a(): os.abort()", {"test_a": "regression"}),
        ("raise SystemExit", {"test_last.py": "empty"}),
    ],
)
def test_the_pool_after_the_last_file_is_ended_however_that_file_ends(fake, body, statuses):
    fake.add_tests("test_last.py", f"import time; time.sleep(0.5)\n{body}")
    fake.run("run", "default", "--include", "test_last", "--retries", 0, FAKE_POOL_LAST="1")
    run = fake.results("test-results/default")
    assert run.statuses() == statuses
    assert "Running test batch" not in (run.path / "logs/001.log").read_text()


def test_tests_run_with_the_usual_garbage_collection(fake):
    body = """
        import gc, subprocess, sys

        def test_threshold():
            command = [sys.executable, "-I", "-c", "import gc; print(gc.get_threshold())"]
            assert str(gc.get_threshold()) == subprocess.check_output(command, text=True).strip()
    """
    fake.add_tests("test_gc.py", body)
    assert fake.run("run", "default", "--include", "test_gc").status == 0


def test_the_progress_line_tells_of_a_file_that_fails_at_import(fake):
    fake.add_tests("test_lacks.py", "import no_such_package")
    done = fake.run("run", "default", "--include", "test_lacks", "--retries", 0)
    assert "[1/1] test_lacks.py: 0 tests, failed before its first test, " in done.out
