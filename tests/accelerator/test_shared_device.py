"""Two workers on one device: a failure counts only after an attempt with the device to itself."""

import pytest

from tests.support import write

FILES = ["test_tg_needs_the_device.py", "test_tg_fills_the_device.py"]


@pytest.mark.parametrize(("retries", "beside"), [(2, 2), (0, 1)])
def test_a_failure_counts_only_with_the_device_to_itself(project, accelerator, retries, beside):
    write(project.folder / "skiplists/suites.yaml", "version: 1\ndefaults: {split: false}")
    one_device = {"CUDA_VISIBLE_DEVICES": "0", "ZE_AFFINITY_MASK": "0"}
    options = ["--include", *FILES, "--jobs", 2, "--retries", retries]
    done = project.run("run", "default", *options, **one_device, LAUNCHES_BESIDE=str(beside))
    run, device = project.results("test-results/default"), accelerator.device
    assert done.status == 1
    assert run.status(f"test_lacks_a_workspace_{device}") == "recovered"
    assert run.outcomes(f"test_lacks_a_workspace_{device}") == [*["failed"] * beside, "passed"]
    assert run.status(f"test_lacks_memory_{device}") == "passed"
    assert run.outcomes(f"test_lacks_memory_{device}") == ["set_aside", "passed"]
    assert run.status(f"test_is_broken_{device}") == "regression"
    *_, beside_the_other, last = run.find(f"test_is_broken_{device}")["attempts"]
    assert "the device was full" in beside_the_other["message"]
    assert beside_the_other["crowded"]
    assert "the device was free" in last["message"]
    assert "crowded" not in last
