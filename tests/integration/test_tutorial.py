"""Every command of the tutorial, with the last line that the page shows for it."""

import re
import shlex
import subprocess

from tests.support import ROOT, finish, start


def test_the_tutorial(tmp_path):
    page = (ROOT / "docs/tutorial.md").read_text()
    statuses = []
    for kind, block in re.findall(r"^```(sh|console)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        if kind == "sh":
            subprocess.run(block, shell=True, cwd=tmp_path, check=True)
        else:
            command, *output = block.splitlines()
            words = shlex.split(command.removeprefix("$ nox"))
            done = finish(start(tmp_path, *words, module="nox"))
            assert done.last_line == output[-1]
            statuses.append(done.status)
    assert statuses == [1, 0, 0, 1, 0, 0, 1, 0, 0, 0]
    assert (tmp_path / "test-results/report.html").is_file()
