"""A result depends on the build, the tests and the suite, and on nothing else."""

import pytest

from runner.model.plan import digest
from runner.model.runs import Shard
from runner.pytorch import environment
from tests.support import store_run


def test_what_hides_tests_is_removed_and_what_is_left_to_chance_is_fixed(cli, monkeypatch):
    given = {"TORCHDYNAMO_DISABLE": "1", "PYTHONHASHSEED": "random", "OMP_NUM_THREADS": "7"}
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    variables = environment.inherited()
    assert [variables.get(name) for name in given] == [None, "1", "7"]
    assert environment.ignored() == ["TORCHDYNAMO_DISABLE", "PYTHONHASHSEED"]


def test_the_record_names_what_torch_reads_and_holds_no_secret():
    inherited = {
        "HSA_ENABLE_SDMA": "0",
        "TORCH_HUB_TOKEN": "hunter2",
        "TORCH_MIRROR": "https://me:hunter3@example.com",
        "UNRELATED": "x",
    }
    assert environment.recorded(inherited, {"OURS": "anything"}) == {
        "HSA_ENABLE_SDMA": "0",
        "OURS": f"(digest {digest('anything')})",
        "TORCH_HUB_TOKEN": "(secret)",
        "TORCH_MIRROR": "https://me:*******@example.com",
    }


def test_the_baseline_shows_other_conditions_but_not_another_device(cli):
    results = {"a.py::test_a": "passed"}
    store_run("old", results, environment={"HSA_XNACK": "1", "HIP_VISIBLE_DEVICES": "0"})
    store_run("new", results, environment={"HIP_VISIBLE_DEVICES": "1"})
    out = cli("report", "new", "--baseline", "old").out
    assert "since the baseline: HSA_XNACK is unset, and was 1" in out
    assert "HIP_VISIBLE_DEVICES" not in out


@pytest.mark.parametrize(("name", "status"), [("PYTORCH_TEST_SKIP_FAST", 3), ("HSA_XNACK", 0)])
def test_shards_that_ran_under_other_conditions_are_named(cli, name, status):
    for index, variables in ((1, {}), (2, {name: "1"})):
        store_run(
            f"got/{index}",
            {f"{index}.py::t": "passed"},
            shard=Shard(index, 2),
            environment=variables,
        )
    done = cli("report", "got")
    assert done.status == status
    assert f"got/2 differs from got/1: {name} is 1" in done.out
