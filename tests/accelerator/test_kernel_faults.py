"""A kernel that fails or never ends is blamed on the test that queued it, and on no other."""


def by_number(run):
    """Each test's status and last outcome, by the number in its name."""
    return {
        int(result["id"].rpartition("::")[2].split("_")[1]): (
            result["status"],
            result["attempts"][-1]["outcome"],
        )
        for result in run.results
    }


def test_a_failed_kernel_is_its_own_tests_regression(project):
    done = project.run("run", "default", "--include", "test_tg_kernel_errors", "--retries", 1)
    run = project.results("test-results/default")
    # ROCm and XPU abort the process where CUDA raises an error, so the outcomes may differ.
    statuses = {number: status for number, (status, _) in by_number(run).items()}
    assert statuses == {n: "passed" if n in (1, 3, 6) else "regression" for n in range(1, 8)}
    assert done.status == 1
    assert run.report["problems"] == []  # The device is still in use.


def test_a_stuck_kernel_is_its_own_tests_timeout(project):
    options = ["--timeout", 20, "--retries", 0]
    assert project.run("run", "default", "--include", "test_tg_kernel_hangs", *options).status == 1
    run = project.results("test-results/default")
    stuck = ("regression", "timeout")
    assert by_number(run) == {1: stuck, 2: stuck, 3: ("passed", "passed")}
    assert run.report["problems"] == []
