"""Run a command, and wait for all that it starts. Only then does its CPU time include theirs.

A process that outlives its parent would otherwise go to init, along with the time that it has used.
"""

import contextlib
import ctypes
import os
import sys

PR_SET_CHILD_SUBREAPER = 36

if __name__ == "__main__":
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:])
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
