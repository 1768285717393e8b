"""Several workers on one file, on one device, and on the distributed tests."""

import signal
from collections import Counter

import pytest

from tests.support import entries, finish, wait_until

LONG = """
    import os, time, pytest
    from light import first_time, tell

    SEEN = set()

    @pytest.mark.parametrize("n", range(100))
    def test_n(n):
        tell(f"{n} {os.getpid()}")
        SEEN.add(n)
        if n > 1:
            # Slow until a second process has joined, so that the test itself is quick.
            has_company = len({line.split()[1] for line in open("../../state/told")}) > 1
            time.sleep(0.01 if has_company else 0.3)
        if n == 90 and first_time("crashed"):
            os.abort()
        if n == 80:
            assert 0 not in SEEN  # it fails in the file's own order, and is listed
        if n == 85 and os.environ.get("BREAK"):
            assert 84 not in SEEN
"""


def told(fake):
    path = fake.folder / "state/told"
    return [line.split() for line in path.read_text().splitlines()] if path.exists() else []


@pytest.mark.slow
def test_a_shared_file_gets_the_results_of_an_unshared_one(fake):
    fake.add_tests("test_long.py", LONG)
    fake.write("skiplists/t.yaml", entries("expect: fail, tests: 'test_long.py::test_n[80]'"))
    done = fake.run("run", "default", "--jobs", 2, "--warm", BREAK="1")
    run = fake.results("test-results/default")
    assert Counter(run.statuses("test_long").values()) == {"passed": 97, "xfail": 1, "recovered": 2}
    assert run.outcomes("[80]")[-1] == "failed"
    assert set(run.outcomes("[80]")[:-1]) <= {"set_aside"}
    assert run.status("[90]") == "recovered"
    assert "shared by 2 workers" in done.out and "the run waited for test_long.py" in done.out
    assert "test_green.py: 2 tests" in done.out and done.out.count("shared by") == 1

    first = next(n for n, line in enumerate(told(fake)) if line[0] == "85")
    ran_before = [n for n, pid in told(fake)[:first] if pid == told(fake)[first][1]]
    already = len(told(fake))
    fake.run("repro", "test-results", "test_n[85]", "--with-predecessors", BREAK="1")
    assert [n for n, _ in told(fake)[already:]] == [*ran_before, "85"]


# It is too large to pass for short, and its first process waits until a second one imports it.
EARLY = f"""
    import os, time, pytest
    from light import tell

    tell(f"import {{os.getpid()}}")
    while open("../../state/told").read().count("import") < 2: time.sleep(0.05)

    @pytest.mark.parametrize("n", range(int(os.environ["TESTS"])))
    def test_n(n):
        tell(f"test {{os.getpid()}}")
        pids = {{line for line in open("../../state/told") if line.startswith("test")}}
        time.sleep(0.1 if len(pids) == 1 else 0)
    # {"padding " * 600}
"""


@pytest.mark.parametrize(("tests", "processes"), [(4, 1), (200, 2)])
def test_a_spare_worker_starts_at_once_and_splits_only_a_long_file(fake, tests, processes):
    fake.add_tests("test_early.py", EARLY)
    done = fake.run("run", "default", "--include", "test_early", "--jobs", 2, TESTS=str(tests))
    assert done.last_line.startswith(f"PASS: {tests} passed")
    assert f"[1/1] test_early.py: {tests} tests" in done.out
    pids = [pid for event, pid in told(fake) if event == "test"]
    assert len(pids) == tests
    assert len(set(pids)) == processes


@pytest.mark.slow
def test_a_shared_file_resumes_after_a_kill_and_runs_no_test_twice(fake):
    fake.add_tests("test_long.py", LONG.replace("0.01 if", "0.05 if").replace("n == ", "-n == "))
    options = ["run", "default", "--include", "test_long", "--jobs", 2]
    process = fake.start(*options, *fake.target)
    wait_until(lambda: sorted(Counter(pid for _, pid in told(fake)).values())[-2:-1] >= [5])
    process.send_signal(signal.SIGKILL)
    finish(process)
    assert fake.run(*options, "--resume").last_line.startswith("PASS: 100 passed")
    assert {len(r["attempts"]) for r in fake.results("test-results/default").results} == {1}
    assert len(told(fake)) <= 102  # the two tests that were killed run again


@pytest.mark.slow
def test_a_test_that_lacks_memory_beside_a_neighbour_gets_the_whole_device(fake):
    body = """
        import os, pytest

        IS_CAPPED = os.environ.get("NUM_PARALLEL_PROCS") == "3"

        def test_is_capped(): assert IS_CAPPED
        def test_large():
            if IS_CAPPED: raise RuntimeError("CUDA out of memory. Tried to allocate 20.00 GiB")
        def test_asks_first():
            if IS_CAPPED: pytest.skip("Insufficient cuda memory")
    """
    fake.add_tests("test_memory.py", body)
    fake.write("skiplists/suites.yaml", "version: 1\ndefaults: {workers_per_device: 3}")
    done = fake.run("run", "default", "--retries", 0, "--strict", FAKE_GPUS="1")
    assert done.last_line == "PASS: 5 passed"
    assert fake.results("test-results/default").outcomes("test_large") == ["set_aside", "passed"]


@pytest.mark.slow
def test_a_neighbour_that_fills_the_device_does_not_retire_it(fake):
    hog = """
        import os, time
        from light import first_time

        def test_fills():
            first_time("full")
            while not os.path.exists("../../state/failed"): time.sleep(0.05)
            time.sleep(1.5)
            os.remove("../../state/full")
    """
    waits = "import os\ndef test_a():\n  while not os.path.exists('../../state/full'): pass"
    fake.add_tests("test_hog.py", hog)
    fake.add_tests("test_waits.py", waits)
    check = "sh -c '! test -e state/full || { touch state/failed; false; }'"
    fake.write("skiplists/suites.yaml", f"version: 1\ndefaults:\n  health_check: {check}")
    done = fake.run("run", "default", "--include", "test_hog", "test_waits", "--jobs", 2)
    assert done.last_line.startswith("PASS: 2 passed")


@pytest.mark.slow
def test_distributed_tests_on_half_of_the_devices(fake):
    body = """
        import os, pytest, time, torch
        from light import tell

        def test_any():
            start = time.time()
            time.sleep(0.5)
            tell(f"{__file__[-8:-3]} {os.environ['CUDA_VISIBLE_DEVICES']} {start} {time.time()}")
    """
    needs_eight = """
        def test_eight():
            if torch.cuda.device_count() < 8: pytest.skip("Need at least 8 CUDA devices")
    """
    fake.add_tests("distributed/test_plain.py", body + needs_eight)
    for name in ("port1", "port2"):
        fixed = "\n        os.environ['MASTER_PORT'] = '29500'"
        fake.add_tests(f"distributed/test_{name}.py", body + fixed)
    fake.write("skiplists/suites.yaml", "version: 1\nsuites: {distributed: {devices: 4}}")
    done = fake.run("run", "distributed", FAKE_GPUS="8")
    assert done.last_line == "PASS: 4 passed"
    assert "each worker of distributed had 4 of the 8 devices" in done.out
    assert {mask for _, mask, *_ in told(fake)} == {"0,1,2,3", "4,5,6,7"}
    first, second = (line for line in told(fake) if line[0].startswith("port"))
    assert float(first[3]) < float(second[2])
