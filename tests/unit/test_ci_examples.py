"""What `plan` and the examples tell a CI system to do."""

import os
import subprocess

from tests.support import ROOT, write


def test_plan_warns_of_what_github_would_do_with_its_matrix(cli, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    said = cli("plan", "default", "--include", "test_a", "--shards", "257").err
    assert "the matrix has 257 rows" in said
    assert "sends default to ubuntu-latest" in said
    write("skiplists/suites.yaml", "version: 1\nsuites: {default: {runner: gpu}}")
    assert "the matrix" not in cli("plan", "default", "--include", "test_a", "--shards", "256").err


def test_slurms_verdict_job_asks_for_no_gpu(tmp_path):
    sbatch = '#!/bin/sh\necho "$SBATCH_PARTITION $SBATCH_ACCOUNT $SBATCH_GRES" >>asked\necho 7\n'
    write(tmp_path / "sbatch", sbatch).chmod(0o755)
    variables = {"SBATCH_GRES": "gpu:8", "SBATCH_PARTITION": "gpu", "SBATCH_ACCOUNT": "us"}
    variables |= {"VERDICT_PARTITION": "cpu", "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    script = ROOT / "docs/examples/slurm.sh"
    subprocess.run([script, "smoke", "2"], cwd=tmp_path, env=variables, check=True)
    assert (tmp_path / "asked").read_text().splitlines() == ["gpu us gpu:8", "cpu us "]
