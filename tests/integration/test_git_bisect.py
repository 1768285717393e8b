"""The recipe for `git bisect run`, on a history in which some commits cannot run the test."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT, entries, environment, make_fake, write

SOUND, BROKEN = "def test_a(): pass", "def test_a(): assert False"


def test_git_finds_the_commit_that_broke_a_listed_test(tmp_path):
    fake = make_fake(tmp_path)
    torch_file = fake.tree / "site/torch/__init__.py"
    torch_source = torch_file.read_text()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = environment(**fake.variables, PATH=path, BUILD="sh build.sh")
    variables["PYTHONDONTWRITEBYTECODE"] = "1"  # two commits may fall within one second

    def git(*words):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *words]
        return subprocess.check_output(command, cwd=fake.tree, env=variables, text=True).strip()

    def commit(test, torch=torch_source, builds=True):
        fake.add_tests("test_green.py", test)
        write(torch_file, torch)
        write(fake.tree / "build.sh", "true" if builds else "false")
        git("add", "-A")
        git("commit", "-q", "-m", "Change something")
        return git("rev-parse", "HEAD")

    git("init", "-q")
    start = commit(SOUND)
    cannot_tell = [
        commit(BROKEN, builds=False),
        commit(BROKEN, torch="raise ImportError"),
        commit("def test_b(): pass"),
        commit(f"import pytest\n@pytest.mark.skip\n{BROKEN}"),
    ]
    commit(SOUND)
    culprit = commit(BROKEN)
    assert fake.run("run", "default", "--include", "test_green", "--retries", 0).status == 1
    fake.write("skiplists/t.yaml", entries("expect: fail, tests: test_green.py::test_a"))

    recipe = [ROOT / "docs/examples/bisect.sh", tmp_path, "test-results", "test_a"]
    for revision in cannot_tell:
        git("checkout", "-q", revision)
        assert subprocess.call(recipe, cwd=fake.tree, env=variables) == 125
    git("bisect", "start", culprit, start)
    git("bisect", "run", *recipe)
    assert git("rev-parse", "refs/bisect/bad") == culprit
