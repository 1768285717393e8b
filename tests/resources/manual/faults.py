"""A page of the manual chooses what is broken, as in `export BROKEN="conv3d ctc_loss"`."""

import os


def is_broken(name):
    return name in os.environ.get("BROKEN", "").split()


def fail_if_broken(name, error):
    if is_broken(name):
        raise error
