"""What `plan` and the examples tell a CI system to do."""

import os
import subprocess

import pytest

from tests.support import ROOT, needs_posix, write


def test_plan_warns_of_what_github_would_do_with_its_matrix(cli, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    said = cli("plan", "default", "--include", "test_a", "--shards", "257").err
    assert "the matrix has 257 rows" in said
    assert "sends default to ubuntu-latest" in said
    write("skiplists/suites.yaml", "version: 1\nsuites: {default: {runner: gpu}}")
    assert "the matrix" not in cli("plan", "default", "--include", "test_a", "--shards", "256").err


@needs_posix
def test_slurms_verdict_job_asks_for_no_gpu(tmp_path):
    sbatch = '#!/bin/sh\necho "$SBATCH_PARTITION $SBATCH_ACCOUNT $SBATCH_GRES" >>asked\necho 7\n'
    write(tmp_path / "sbatch", sbatch).chmod(0o755)
    variables = {"SBATCH_GRES": "gpu:8", "SBATCH_PARTITION": "gpu", "SBATCH_ACCOUNT": "us"}
    variables |= {"VERDICT_PARTITION": "cpu", "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    script = ROOT / "docs/examples/slurm.sh"
    subprocess.run([script, "smoke", "2"], cwd=tmp_path, env=variables, check=True)
    assert (tmp_path / "asked").read_text().splitlines() == ["gpu us gpu:8", "cpu us "]


# It runs each job at once: every task of an array, or the command after --wrap.
SBATCH = """#!/usr/bin/env bash
echo "$*" >>asked
[[ $1 == --parsable ]] || { wrapped=${!#}; exec sh -c "${wrapped#--wrap=}"; }
script=$(cat)
while [[ $1 != /dev/stdin ]]; do shift; done
for task in 1 2; do
    SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=$task bash -c "$script" "$@" >&2
done
echo 7
"""
TORCHGATE = """#!/bin/sh
[ "$1" = report ] && exit
cd "$PYTORCH_DIR" && mkdir test/build && cat test/run_test.py version.txt >>"$OLDPWD/seen"
"""


def submit(folder, **variables):
    write(folder / "sbatch", SBATCH).chmod(0o755)
    write(folder / "torchgate", TORCHGATE).chmod(0o755)
    write(folder / "my pytorch/test/run_test.py", "script\n")
    write(folder / "my pytorch/version.txt", "2.13\n")
    variables |= {"PYTORCH_DIR": "my pytorch", "PATH": f"{folder}:{os.environ['PATH']}"}
    command = [ROOT / "docs/examples/slurm.sh", "smoke", "2"]
    subprocess.run(command, cwd=folder, env=variables, check=True)


@pytest.mark.parametrize(
    ("variables", "option"), [({}, "--exclusive"), ({"CPUS": "16"}, "--cpus-per-task=16")]
)
@needs_posix
def test_slurms_shards_ask_for_cores(tmp_path, variables, option):
    submit(tmp_path, **variables)
    shards, verdict = (tmp_path / "asked").read_text().splitlines()
    assert option in shards.split()
    assert option not in verdict.split()


@needs_posix
def test_slurms_shards_build_in_checkouts_of_their_own(tmp_path):
    submit(tmp_path)
    assert (tmp_path / "seen").read_text().split() == ["script", "2.13", "script", "2.13"]
    assert not (tmp_path / "my pytorch/test/build").exists()
    assert not (tmp_path / "checkouts-7").exists()
