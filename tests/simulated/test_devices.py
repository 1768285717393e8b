import pytest

from tests.support import entries

TELLS = """
    import os, time, pytest
    from light import tell

    def busy(name):
        start = time.time()
        time.sleep(0.5)
        tell(f"{name} {os.environ.get('CUDA_VISIBLE_DEVICES')} {start} {time.time()}")

    def test_plain(): busy("plain")
"""


def told(fake):
    rows = (line.split() for line in (fake.folder / "state/told").read_text().splitlines())
    return [(name, device, float(start), float(end)) for name, device, start, end in rows]


def test_each_worker_gets_one_device_from_the_users_mask(fake):
    for name in ("test_one.py", "test_two.py"):
        fake.add_tests(name, TELLS)
    gpus = {"FAKE_GPUS": "8", "CUDA_VISIBLE_DEVICES": "5,3"}
    assert fake.run("run", "default", "--include", "test_one", "test_two", **gpus).status == 0
    assert sorted(device for _, device, *_ in told(fake)) == ["3", "5"]


def test_a_distributed_suite_gets_all_devices_and_one_worker(fake):
    for name in ("distributed/test_one.py", "distributed/test_two.py"):
        fake.add_tests(name, TELLS)
    done = fake.run("run", "distributed", "--jobs", 2, FAKE_GPUS="8", CUDA_VISIBLE_DEVICES="5,3")
    first, second = told(fake)
    assert done.status == 0
    assert first[1] == "5,3"
    assert second[1] == "5,3"
    assert first[3] < second[2]


@pytest.mark.slow
def test_serial_files_and_tests_run_beside_nothing(fake):
    fake.add_tests("test_serial_file.py", TELLS.replace('"plain"', '"serial"'))
    fake.add_tests(
        "test_marked.py", TELLS + '\n    @pytest.mark.serial\n    def test_s(): busy("serial")'
    )
    fake.add_tests("test_other.py", TELLS)
    assert fake.run("run", "default", "--jobs", 2).status == 0
    spans = told(fake)
    serial = [span for span in spans if span[0] == "serial"]
    assert len(spans) == 4
    assert len(serial) == 2
    assert not any(a is not b and a[2] < b[3] and b[2] < a[3] for a in serial for b in spans)


@pytest.mark.slow
def test_the_other_worker_takes_over_from_a_dead_device(fake):
    body = """
        import os, pytest
        from light import first_time

        @pytest.mark.parametrize("number", range(200))
        def test_on_gpu(number):
            if os.environ["CUDA_VISIBLE_DEVICES"] == "0":
                first_time("dead-0")
                pytest.skip("no GPU") if number % 2 else pytest.fail("CUDA error")
    """
    for name in ("test_one.py", "test_two.py"):
        fake.add_tests(name, body)
    done = fake.run("run", "default", "--include", "test_one", "test_two", FAKE_GPUS="2")
    run = fake.results("test-results/default")
    assert done.status == 3
    assert run.report["counts"]["passed"] == 400
    assert len(run.results) == 400
    assert "lost its device (0 of 1 cuda devices are left)" in done.out


@pytest.mark.slow
def test_a_broken_context_ends_the_process_and_spares_the_next_test(fake):
    body = """
        import os, torch

        def test_asserts():
            os.environ["DEVICE_SIDE_ASSERT"] = "1"
            torch.cuda.synchronize()

        def test_next():
            torch.cuda.synchronize()

        def test_leaves_an_error_in_the_queue():
            os.environ["DEVICE_SIDE_ASSERT"] = "1"

        def test_waiting_is_looked_up_late_and_starts_no_device():
            torch.cuda.synchronize = os.abort

        def test_uses_only_the_second_device():
            torch.cuda.is_initialized, torch.cuda.device_count = lambda: True, lambda: 2
            torch._C._cuda_hasPrimaryContext = lambda index: index == 1
            torch.cuda.synchronize = lambda index: 1 / 0 if index == 1 else os.abort()
    """
    fake.add_tests("test_context.py", body)
    fake.run("run", "default", "--include", "test_context", "--retries", 0, FAKE_GPUS="1")
    run = fake.results("test-results/default")
    assert run.statuses() == {
        "test_asserts": "regression",
        "test_next": "passed",
        "test_leaves_an_error_in_the_queue": "regression",
        "test_waiting_is_looked_up_late_and_starts_no_device": "passed",
        "test_uses_only_the_second_device": "regression",
    }
    assert run.message("queue").startswith("RuntimeError: CUDA error: device-side assert")
    assert run.message("second_device").startswith("ZeroDivisionError")


@pytest.mark.parametrize(
    ("gpus", "suites", "message"),
    [
        ("0", "{}", "built for cuda but finds no such device"),
        ("1", "{devices: 2}", "needs 2 accelerator device(s), but torch finds 1"),
        ("-1", "{platform: rocm}", "needs 1 rocm device(s)"),
        ("1", "{health_check: 'false'}", "the device check fails before the run"),
    ],
)
def test_an_absent_device_is_refused_before_the_run(fake, gpus, suites, message):
    fake.write("skiplists/suites.yaml", f"version: 1\ndefaults: {suites}")
    done = fake.run("run", "default", FAKE_GPUS=gpus)
    assert done.status == 2
    assert message in done.err


@pytest.mark.parametrize("going_on", [["--resume"], ["--rerun", "test-results"]])
@pytest.mark.slow
def test_a_file_that_was_collected_without_its_device_is_collected_again(fake, going_on):
    body = """
        import torch
        from light import first_time

        if first_time("dropped"):
            first_time("dead-0")
        else:
            def test_on_gpu(): assert False

        def test_on_cpu(): pass
    """
    fake.add_tests("test_generic.py", body)
    options = ["run", "default", "--include", "test_generic", "--retries", 0]
    assert fake.run(*options, FAKE_GPUS="1").status == 3
    (fake.folder / "state/dead-0").unlink()
    again = options if going_on == ["--resume"] else ["run", "--retries", 0]
    done = fake.run(*again, *going_on, FAKE_GPUS="1")
    assert done.last_line == "FAIL: 1 regression (narrowed: --include)"


@pytest.mark.slow
def test_a_check_that_fails_only_beside_the_tests_loses_nothing(fake):
    busy = "import os, time\nfrom light import *\nfirst_time('busy')\ntime.sleep(2)\n"
    fake.add_tests("test_hog.py", busy + "os.remove('../../state/busy')\ndef test_a(): pass")
    check = "sh -c 'sleep 0.5; ! rm state/busy || { touch state/failed; false; }'"
    fake.write("skiplists/suites.yaml", f"version: 1\ndefaults:\n  health_check: {check}")
    assert fake.run("run", "default", "--jobs", 1).last_line == "PASS: 3 passed"
    assert (fake.folder / "state/failed").exists()


def test_check_does_what_it_can_for_a_gpu_build_with_no_gpu(fake):
    body = """
        import torch

        if torch.cuda.is_available():
            def test_on_gpu(): pass

        def test_add_cpu_int8(): pass
    """
    fake.add_tests("test_generic.py", body)
    names = ["test_on_gpu", "test_add_{device}_int8", "test_gone_{device}", "test_add_cpu_int8"]
    lines = [f"tests: 'test_generic.py::{name}', when: {{platform: cuda}}" for name in names]
    fake.write("skiplists/t.yaml", entries(*lines, "tests: test_nowhere.py"))
    done = fake.run("check", "--fact", "platform=cuda", FAKE_GPUS="0")
    assert done.status == 0
    assert done.last_line == "5 test lines in 5 entries: 0 errors, 2 warnings"
    assert "test_gone_{device} matches no test" in done.out
    assert "2 test lines could not be checked (skiplists/t.yaml:3, skiplists/t.yaml:4)" in done.err


@pytest.mark.slow
def test_multigpu_has_the_tests_that_ask_for_two_devices(fake):
    body = """
        import torch

        def test_one(): pass
        def test_two(): assert torch.cuda.device_count() >= 2
    """
    fake.add_tests("test_both.py", body)
    assert "needs 2 accelerator device(s)" in fake.run("run", "multigpu", FAKE_GPUS="1").err
    assert fake.run("run", "multigpu", FAKE_GPUS="4").status == 0
    assert fake.results("test-results/multigpu").statuses() == {"test_two": "passed"}
    fake.write("skiplists/suites.yaml", "version: 1\nsuites: {multigpu: {files: test_green}}")
    assert fake.run("run", "multigpu").last_line == "PASS: 2 passed"


def test_tests_that_a_backend_removes_before_collection_are_noted(fake):
    body = """
        import sys, types

        class DeviceTypeTestBase:
            test_exclusions, op_allowlist = {"TestA": "*"}, ["add", "mul"]

        sys.modules["torch.testing._internal.common_device_type"] = types.SimpleNamespace(
            DeviceTypeTestBase=DeviceTypeTestBase,
            get_desired_device_type_test_bases=lambda **_: [DeviceTypeTestBase],
        )

        def test_left(): pass
    """
    fake.add_tests("test_thinned.py", body)
    done = fake.run("run", "default", "--include", "test_thinned")
    assert "test_exclusions removes tests from 1 test class(es)" in done.out
    assert "op_allowlist removes all but 2 operator(s)" in done.out


@pytest.mark.slow
def test_a_gpu_that_takes_one_process_gets_one_worker(fake):
    body = """
        import os, torch
        from light import tell

        def test_a():
            torch.ones(1, device="cuda:0")
            tell(f"{os.environ['CUDA_VISIBLE_DEVICES']}:{os.environ.get('NUM_PARALLEL_PROCS')}")
    """
    for name in "abcd":
        fake.add_tests(f"test_{name}.py", body)
    done = fake.run("run", "default", "--jobs", 4, FAKE_GPUS="2", FAKE_EXCLUSIVE="1")
    assert done.last_line == "PASS: 6 passed"
    assert "1 GPU refused a second process" in done.out
    assert set((fake.folder / "state/told").read_text().split()) == {"0:2", "1:None"}


def test_more_workers_than_a_gpu_has_memory_for_are_refused(fake):
    done = fake.run("run", "default", "--jobs", 19, FAKE_GPUS="1")
    assert done.status == 2
    assert "19 workers cannot share a GPU of 16 GiB" in done.err
    assert "to 17 or fewer" in done.err


def test_the_first_launch_beside_others_gets_a_second_chance_and_no_memory_cap(fake):
    script = fake.tree / "test/run_test.py"
    check = "import os, light\nassert 'NUM_PARALLEL_PROCS' not in os.environ\n"
    script.write_text(f"{check}assert not light.first_time('started')\n{script.read_text()}")
    assert fake.run("run", "default", "--jobs", 2, FAKE_GPUS="1").last_line == "PASS: 2 passed"
