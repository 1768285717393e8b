import re
import subprocess

from tests.support import ROOT, Folder, environment


def test_the_first_command_passes_in_a_fresh_clone(tmp_path):
    subprocess.run(["git", "clone", "-q", ROOT, tmp_path], check=True)
    command = re.search(r"```sh\n(.*)\n", (tmp_path / "README.md").read_text())[1]
    subprocess.run(command, shell=True, cwd=tmp_path, env=environment(PYTHONPATH=""), check=True)
    assert Folder(tmp_path / "test-results").report["verdict"] == "pass"
