"""With --pytorch, nothing needs the network and no tracked file changes. These need root."""

import shutil
import subprocess
import sys

from runner.pytorch import sample
from tests.support import environment


def test_a_checkout_offline_and_read_only(tmp_path):
    installed, tree = sample.install(), tmp_path / "my pytorch"
    shutil.copytree(
        installed.tree, tree, ignore=shutil.ignore_patterns("__pycache__", "test-reports")
    )
    git = ["git", "-C", tree, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "all"]):
        subprocess.run([*git, *words], check=True)
    run = [sys.executable, "-m", "runner", "run", "smoke", "--include", "test_type_info"]
    run += ["--pytorch", tree, "--python", installed.python]
    options = {"cwd": tmp_path, "env": environment(), "capture_output": True, "text": True}

    assert subprocess.run(["unshare", "--net", *run], **options).returncode == 0
    assert subprocess.call([*git, "diff", "--quiet"]) == 0

    mounted = ["unshare", "--mount", "sh", "-c", 'mount --bind -o ro "$0" "$0" && exec "$@"', tree]
    refused = subprocess.run([*mounted, *run], **options)
    assert refused.returncode == 2
    assert "which is read-only" in refused.stderr
