import json
import random
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.model.ids import part_of
from runner.model.runs import FileInfo, Shard
from runner.scheduling.packer import first_share
from runner.scheduling.shard_option import parse_shard
from runner.scheduling.shards import balance, files_of_shard
from runner.store.plans import read_plan
from runner.support.errors import UserError
from tests.support import store_run, write

files = st.lists(st.text("abc", min_size=1, max_size=2), unique=True)


@given(files, files, st.data(), st.integers(1, 7))
def test_every_test_is_in_exactly_one_shard_whatever_the_plan_knew(known, present, data, count):
    durations = {name: data.draw(st.floats(0, 1e5)) for name in known[1:]}
    planned = balance(known, durations, count) if known else []
    runs = Counter(
        (piece.file, test)
        for index in range(1, count + 1)
        for piece in files_of_shard(present, Shard(index, count), planned)
        for test in "0123456789"
        if part_of(test, piece.parts) == piece.part
    )
    assert runs == Counter((file, test) for file in present for test in "0123456789")


@pytest.mark.parametrize("seed", range(5))
def test_long_tails_are_balanced(seed):
    numbers = random.Random(seed)
    durations = {f"test_{n}.py": 5 * numbers.paretovariate(0.7) for n in range(500)}
    loads = [sum(p.seconds for p in shard) for shard in balance(list(durations), durations, 6)]
    assert max(loads) <= 1.05 * sum(durations.values()) / 6


@pytest.mark.parametrize(
    ("loads", "hand"),
    [([0], range(8)), ([0, 0], [0, 3, 4, 6]), ([0, 30], [0, 1, 2, 4, 6]), ([0, 900], range(8))],
)
def test_a_worker_is_dealt_long_and_short_files_alike(loads, hand):
    assert first_share([15, 14, 11, 10, 5, 5, 5, 5], loads) == list(hand)


@pytest.mark.parametrize(
    "variables",
    [
        {"SLURM_ARRAY_TASK_ID": "1", "SLURM_ARRAY_TASK_MIN": "0", "SLURM_ARRAY_TASK_COUNT": "3"},
        {"SLURM_ARRAY_TASK_ID": "2", "SLURM_ARRAY_TASK_MIN": "1", "SLURM_ARRAY_TASK_COUNT": "3"},
        {"CI_NODE_INDEX": "2", "CI_NODE_TOTAL": "3"},
        {"BUILDKITE_PARALLEL_JOB": "1", "BUILDKITE_PARALLEL_JOB_COUNT": "3"},
        {"SHARD_NUMBER": "2", "NUM_TEST_SHARDS": "3"},
        {"CI_NODE_TOTAL": "1", "SHARD_NUMBER": "2", "NUM_TEST_SHARDS": "3"},
    ],
)
def test_shard_auto(variables):
    assert parse_shard("auto", variables) == Shard(2, 3)


@pytest.mark.parametrize("text", ["auto", "0/3", "4/3", "1", "1 of 3"])
def test_no_shard(text):
    with pytest.raises(ValueError, match="I/N"):
        parse_shard(text, {})


def test_plan_prints_the_matrix_and_writes_it_for_github(cli, monkeypatch):
    store_run("old", {"test_a.py::test_a": "passed", "test_b.py::test_b": "passed"})
    write("skiplists/suites.yaml", "version: 1\nsuites: {default: {shards: 2, runner: mi300}}")
    output = write("output", "")
    monkeypatch.setenv("GITHUB_OUTPUT", str(output))
    done = cli("plan", "default", "--run", "old")
    second = {"suite": "default", "shard": "2/2", "name": "default-2of2", "runner": "mi300"}
    assert json.loads(done.out)["include"][1] == second
    assert output.read_text() == f"matrix={done.out}"
    assert "the files of the suite 'distributed' are unknown" in cli("plan", "distributed").err


@pytest.mark.parametrize(
    "text",
    [
        "[]",
        '{"version": 2}',
        '{"version": 1, "suites": {"a": [[{"file": "f", "parts": 2}], []]}}',
        '{"version": 1, "suites": {"a": [[{"file": "f"}], [{"file": "f"}]]}}',
    ],
)
def test_a_plan_that_would_lose_or_repeat_tests_is_refused(tmp_path, text):
    with pytest.raises(UserError, match="torchgate plan"):
        read_plan(write(tmp_path / "plan.json", text))


def test_include_takes_wildcards_with_no_checkout_too(cli):
    times = {"test_ops": 1, "test_ops_jit": 1, "test_nn": 1, "distributed/test_ops": 1}
    write("times.json", json.dumps({"default": {"default": times}}))
    cli("plan", "default", "--times", "times.json", "--include", "*test_ops*", "--shards", 1)
    [shard] = read_plan(Path("plan.json")).suites["default"]
    assert [planned.file for planned in shard] == ["test_ops.py", "test_ops_jit.py"]


@pytest.mark.parametrize(
    ("split", "row"), [("true", "2 8 10 min"), ("false", "1 8 2.0 h")], ids=["shared", "whole"]
)
def test_plan_knows_whether_a_file_can_be_shared(cli, split, row):
    times = {
        "test_a.py": FileInfo(total=1, seconds=7200),
        "test_b.py": FileInfo(total=1, seconds=2400),
    }
    results = {f"{file}::test_x": "passed" for file in times}
    store_run("old", results, files=times, worker_devices=(1,) * 8)
    write(
        "skiplists/suites.yaml", f"version: 1\nsuites: {{default: {{shards: 2, split: {split}}}}}"
    )
    assert f"default-1of2 {row}" in " ".join(cli("plan", "default", "--run", "old").err.split())
