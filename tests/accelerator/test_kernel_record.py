"""Recording the kernels that tests call on a device."""

RUN = ["run", "default", "--include", "test_tg_device_calls.py", "--jobs", 1]


def test_kernel_runs_the_callers_on_the_device(new_project, accelerator):
    project, device = new_project(), accelerator.device
    assert project.run(*RUN, "--record-kernels").status == 0
    untested = project.torchgate("ops", "test-results", "--untested").out.split()
    assert untested
    assert "aten::_copy_from" not in untested

    assert project.run(*RUN, "--kernel", "cos").status == 0
    assert project.results("test-results/default").statuses() == {
        f"test_backward_{device}": "passed",
        f"test_forward_{device}": "passed",
    }
