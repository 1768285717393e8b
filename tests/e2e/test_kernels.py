"""The real observer in the real torch: what it sees, and what `--kernel` then runs."""

import shutil

import pytest

from tests.support import RESOURCES

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("c++"), reason="needs c++")]

CALLS = ("run", "default", "--include", "test_tg_calls", "--jobs", 1)
RANKS = ("run", "distributed", "--include", "distributed/test_tg_rank_calls", "--jobs", 1)
NO_OBSERVERS = """
    import torch

    torch.ones(1)

    def test_switches_them_off():
        torch.autograd._enable_record_function(False)

    def test_would_call_unseen():
        torch.zeros(2).erfinv()
    """


@pytest.fixture(scope="module")
def recorded(new_project):
    project = new_project()
    assert project.run(*CALLS, "--record-kernels", "--out", "recorded").status == 0
    return project


def test_every_way_to_a_kernel_is_seen_or_doubted(recorded):
    done = recorded.run(*CALLS, "--kernel", "erfinv", "--baseline", "recorded")
    every_test = recorded.results("recorded/default").statuses()
    chosen = recorded.results("test-results/default").statuses()
    assert set(chosen) == {name for name in every_test if "never" not in name}
    assert "chose 8 of 12 tests (2 because the record cannot vouch for them)" in done.out


@pytest.mark.parametrize(
    ("kernel", "choice"),
    [
        ("mylib::gemm", "chose 3 of 12 tests"),
        ("digamma", "called at import or in a class's set-up: test_tg_calls.py"),
    ],
)
def test_a_backends_own_kernel_and_a_class_set_up_are_seen(recorded, kernel, choice):
    done = recorded.run(*CALLS, "--kernel", kernel, "--baseline", "recorded", "--dry-run")
    assert choice in done.out


def test_ops_knows_which_kernels_are_registered(recorded):
    untested = recorded.torchgate("ops", "recorded", "--untested").out.split()
    assert "aten::cumsum" in untested
    assert "aten::erfinv" not in untested
    assert "mylib::gemm" not in untested


@pytest.mark.parametrize("start", [[], ["--warm"]], ids=["cold", "warm"])
def test_the_calls_of_a_rank_belong_to_its_test(recorded, start):
    run = (*RANKS, "--out", f"ranks{len(start)}")
    assert recorded.run(*run, "--record-kernels", *start).status == 0
    done = recorded.run(*run, "--kernel", "erfinv", "--dry-run")
    assert "--kernel chose 1 of 2 tests, by" in done.out


def test_nothing_is_vouched_for_once_a_test_has_switched_the_observer_off(recorded):
    recorded.add_tests("test_tg_no_observers.py", NO_OBSERVERS)
    run = ("run", "default", "--include", "test_tg_no_observers", "--out", "off")
    assert recorded.run(*run, "--record-kernels").status == 0
    done = recorded.run(*run, "--kernel", "ones", "--dry-run")
    assert "failed or unobserved outside the tests: test_tg_no_observers.py" in done.out


def test_a_broken_kernel_is_found_where_no_test_has_it_as_a_parameter(project):
    suites = f"default: {{env: {{PYTHONPATH: '{RESOURCES}/shims'}}}}"
    project.write("skiplists/suites.yaml", f"version: 1\nsuites: {{{suites}}}\n")
    run = ("run", "default", "--include", "nn/test_parametrization", "--retries", 0)
    run += ("-k", "test_initialization or new_spectral_norm_dim")
    assert project.run(*run, "--record-kernels").status == 0
    assert project.run(*run, "--kernel", "triu", SHIM_RAISE="triu").status == 1
    statuses = project.results("test-results/default").statuses()
    assert statuses["test_initialization_parametrization_swap_False"] == "regression"
    assert "test_new_spectral_norm_dim_swap_False" not in statuses
