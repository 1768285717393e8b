"""The shell in which a page's story runs."""

import os
import subprocess
import sys
from pathlib import Path

from runner.pytorch import sample
from tests.docs.outputs import shows
from tests.support import ROOT, copy_resources, environment, make_fake

_NEXT_STEP = "(the next step starts here)\n"
_FAILED = "(the command failed)\n"


def on_the_sample(home):
    """The variables of a user who has the sample, and an empty compile store."""
    installed = sample.install().tree.parent
    (home / "cache").mkdir()
    (home / "cache" / installed.name).symlink_to(installed)
    return {"TORCHGATE_CACHE": str(home / "cache")}


def on_the_stand_in(home):
    """The variables of a user whose checkout, `~/pytorch`, is the stand-in."""
    fake = make_fake(home)
    (fake.tree / "test/test_green.py").unlink()
    copy_resources("manual", fake.tree / "test")
    return {
        **fake.variables,
        "HOME": str(home),
        "PYTORCH_DIR": str(fake.tree),
        "TORCHGATE_PYTHON": sys.executable,
        "TORCHGATE_CACHE": str(home / "cache"),
    }


def run_steps(steps, folder, variables):
    """What each step prints."""
    script = f"trap 'printf \"{_FAILED}\"' ERR\nexec 2>&1\n"
    for step in steps:
        script += f"printf '{_NEXT_STEP}'\n{step.commands}\n"
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-c", script],
        cwd=folder,
        env=environment(**variables, PATH=path, PYTHONUNBUFFERED="1", CLONE=str(ROOT)),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        timeout=1800,
    )
    return done.stdout.split(_NEXT_STEP)[1:]


def went_as_shown(step, printed):
    if step.shown:
        return shows(step.shown, printed.replace(_FAILED, ""))
    return _FAILED not in printed
