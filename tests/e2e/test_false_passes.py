"""Failures that a retry, a cache or a listed error would hide, under PyTorch's own TestCase."""

import re
import subprocess
from pathlib import Path

import pytest

from runner.pytorch.switches import RECORDED, REMOVED, REPLAYED
from tests.support import entries

pytestmark = pytest.mark.slow

CONDITIONS, EXCUSES = "test_tg_conditions.py", "test_tg_excuses.py"
# Of the recorded variables, these make tests skip, but say what the build is, or are stricter.
DESCRIBE_THE_BUILD = """
    PYTORCH_CUDA_MEMCHECK PYTORCH_MIOPEN_SUGGEST_NHWC PYTORCH_TEST_WITH_DEV_DBG_ASAN
    PYTORCH_TEST_WITH_MTIA PYTORCH_TEST_WITH_TSAN PYTORCH_TEST_WITH_TV PYTORCH_TEST_WITH_UBSAN
    TORCHINDUCTOR_WINDOWS_TESTS
"""
# These change only what is printed, or have no effect under torchgate.
HARMLESS = """
    CONTINUE_THROUGH_ERROR GITHUB_WORKFLOW JOB_NAME NO_COLOR NO_TD NO_TEST_TIMEOUT
    PYTORCH_DISABLE_RUNNING_SCRIPT_CHK PYTORCH_PRINT_REPRO_ON_FAILURE
    SCRIBE_GRAPHQL_ACCESS_TOKEN TEMP_DIR VERBOSE_TEST_LOGS VSCMD_ARG_TGT_ARCH
"""


@pytest.fixture(scope="module")
def run(new_project):
    project = new_project()
    project.write("skiplists/t.yaml", entries(f"expect: fail, error: known, tests: '{EXCUSES}::*'"))
    cache = project.write("cache/other", "").parent
    variables = {
        "TORCHDYNAMO_DISABLE": "1",
        "A_TOKEN": "s3cr3t<>",
        "TORCHINDUCTOR_CACHE_DIR": str(cache),
    }
    options = ["--include", CONDITIONS, EXCUSES, "--retries", 1, "--jobs", 2]
    project.run("run", "default", *options, **variables)
    assert (cache / "kernel").exists()  # the user's cache is honoured
    return project.results("test-results/default")


def test_a_test_that_always_fails_never_recovers(run):
    statuses = run.statuses(CONDITIONS)
    failing = sorted(name for name, status in statuses.items() if status != "passed")
    assert [re.sub(r"(set_case)\d+", r"\1", name) for name in failing] == [
        "test_fails_with_a_cold_cache",
        "test_from_a_set_case",
        "test_prints_a_secret",
        "test_shifting_case0",
        "test_twin_<twin at 0x>",
    ]
    assert set(statuses.values()) == {"passed", "regression"}
    assert run.outcomes("test_twin_<twin at 0x>") == run.outcomes(failing[1]) == ["failed"] * 2


def test_no_file_of_the_run_holds_the_secret(run):
    assert "'********'" in run.message("test_prints_a_secret")
    assert [p for p in run.path.rglob("*") if p.is_file() and b"s3cr3t" in p.read_bytes()] == []


def test_each_failing_part_needs_its_own_excuse(run, has_subtests):
    assert run.statuses(EXCUSES) == {
        "test_known_subtests": "xfail",
        "test_new_subtest": "regression" if has_subtests else "xfail",
        "test_new_cleanup": "regression",
        "test_z_known": "xfail",
        EXCUSES: "regression",
    }
    assert run.message(EXCUSES).startswith("RuntimeError: a leak in the module")


def test_every_switch_that_this_pytorch_declares_has_been_classed(pytorch):
    tree, python = pytorch
    where = "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
    torch = Path(subprocess.check_output([python, "-c", where], text=True).strip())
    reads = re.compile(r"""(?:env_var=|getenv\(|environ\.get\(|environ\[)\s*["'](\w+)["']""")
    declared, read = set(), set()
    for path in [
        *torch.glob("testing/_internal/*.py"),
        *torch.glob("_*/test_case.py"),
        tree / "test/run_test.py",
    ]:
        read.update(reads.findall(path.read_text()))
        declared.update(re.findall(r"""env_var=["'](\w+)""", path.read_text()))
    assert "PYTORCH_TEST_WITH_DYNAMO" in declared
    # A declared switch steers the tests, so it takes a decision, and no prefix will do.
    assert declared - {*REMOVED, *REPLAYED, *DESCRIBE_THE_BUILD.split(), *HARMLESS.split()} == set()
    assert {
        name for name in read - {*REMOVED, *HARMLESS.split()} if not RECORDED.match(name)
    } == set()
