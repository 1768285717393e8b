"""Environment variables: those that are removed, set, narrowed to a device, and recorded."""

import os
import re
from collections.abc import Mapping, Sequence

from runner.pytorch.platforms import Platform

# With CI set, run_test.py downloads a second skip list and, in newer versions, uploads reports.
# The others change how it runs or reports in ways that torchgate could not follow.
NEVER_SET = (
    "CI",
    "EXPECTTEST_ACCEPT",
    "PYTEST_ADDOPTS",
    "PYTORCH_TEST_DO_NOT_USE_PYTEST",
    "PYTORCH_TEST_RERUN_DISABLED_TESTS",
    "PYTORCH_TEST_RUN_EVERYTHING_IN_SERIAL",
    "TESTS_TO_INCLUDE",
    "TEST_REPORT_SOURCE_OVERRIDE",
)
# These make tests vanish or pass unchecked. A suite may set them on purpose.
NOT_INHERITED = (
    *NEVER_SET,
    "DISABLED_TESTS_FILE",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD",
    "PYTEST_PLUGINS",
    "PYTEST_TIMEOUT",
    "PYTHONOPTIMIZE",
    "PYTORCH_OPINFO_SAMPLE_INPUT_INDEX",
    "PYTORCH_TESTING_DEVICE_EXCEPT_FOR",
    "PYTORCH_TESTING_DEVICE_ONLY_FOR",
    "PYTORCH_TEST_RANGE_END",
    "PYTORCH_TEST_RANGE_START",
    "PYTORCH_TEST_SKIP_FAST",
    "PYTORCH_TEST_WITH_DYNAMO",
    "PYTORCH_TEST_WITH_INDUCTOR",
    "PYTORCH_TEST_WITH_SLOW",
    "SANDCASTLE",
    "SLOW_TESTS_FILE",
    "TEST_CONFIG",
    "TW_JOB_USER",
)
# What a run folder may hold and `repro` may set: switches only, no path, program or secret.
RECORDED = (
    "ATEN_CPU_CAPABILITY",
    "CUBLAS_WORKSPACE_CONFIG",
    "CUDA_LAUNCH_BLOCKING",
    "DISTRIBUTED_TESTS_DEFAULT_TIMEOUT",
    "HSA_OVERRIDE_GFX_VERSION",
    "HSA_XNACK",
    "MKL_NUM_THREADS",
    "NCCL_DEBUG",
    "NVIDIA_TF32_OVERRIDE",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "PYTHONHASHSEED",
    "PYTORCH_ALLOC_CONF",
    "PYTORCH_CUDA_ALLOC_CONF",
    "PYTORCH_HIP_ALLOC_CONF",
    "PYTORCH_HYPOTHESIS_PROFILE",
    "PYTORCH_TESTING_DEVICE_EXCEPT_FOR",
    "PYTORCH_TESTING_DEVICE_FOR_CUSTOM",
    "PYTORCH_TESTING_DEVICE_ONLY_FOR",
    "PYTORCH_TEST_CUDA_MEM_LEAK_CHECK",
    "PYTORCH_TEST_SKIP_FAST",
    "PYTORCH_TEST_WITH_ASAN",
    "PYTORCH_TEST_WITH_CROSSREF",
    "PYTORCH_TEST_WITH_DYNAMO",
    "PYTORCH_TEST_WITH_INDUCTOR",
    "PYTORCH_TEST_WITH_ROCM",
    "PYTORCH_TEST_WITH_SLOW",
    "PYTORCH_TEST_WITH_SLOW_GRADCHECK",
    "TORCH_BLAS_PREFER_HIPBLASLT",
)
ONLY_FOR = "PYTORCH_TESTING_DEVICE_ONLY_FOR"
PROFILE = "PYTORCH_HYPOTHESIS_PROFILE"

_PLAIN_VALUE = re.compile(r"[\w.,:+-]{0,200}")


def inherited() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in NOT_INHERITED}


def ignored() -> list[str]:
    """What the user has set to no effect. Every CI system sets CI, which needs no mention."""
    return [name for name in NOT_INHERITED if os.environ.get(name) and name != "CI"]


def for_platform(platform: Platform, *, cpu_only: bool) -> dict[str, str]:
    """What upstream's CI sets on such a machine."""
    # CI is what makes PyTorch's property-based tests repeatable, and CI is not set.
    variables = {PROFILE: os.environ.get(PROFILE, "pytorch_ci"), **platform.variables}
    if platform.name != "cpu" or cpu_only:
        variables[ONLY_FOR] = platform.device
    return variables


def recordable(variables: Mapping[str, str]) -> dict[str, str]:
    return {
        name: variables[name]
        for name in RECORDED
        if name in variables and _PLAIN_VALUE.fullmatch(variables[name])
    }


def pin(
    platform: Platform, devices: int, chosen: Sequence[int], variables: Mapping[str, str]
) -> dict[str, str]:
    """The variable that shows only the `chosen` of the visible devices, inside the user's mask."""
    for name in platform.masks:
        backend, colon, mask = variables.get(name, "").rpartition(":")  # as in level_zero:2,3
        entries = [entry.strip() for entry in mask.split(",")]
        if len(entries) >= max(2, devices):
            return {name: backend + colon + ",".join(entries[index] for index in chosen)}
    name = next(name for name in platform.masks if not name.endswith("SELECTOR"))
    return {name: ",".join(map(str, chosen))}


def prepend(variables: Mapping[str, str], name: str, folder: object) -> dict[str, str]:
    """A search path with one more folder at its front."""
    return {name: os.pathsep.join(filter(None, (str(folder), variables.get(name))))}
