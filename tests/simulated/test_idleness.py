"""Only a process that waits can have hung at exit. One that has just ended keeps its status."""

import os
import subprocess

from runner.support.system.native import is_idle
from tests.support import wait_until


def test_a_process_is_idle_only_while_it_waits():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        wait_until(lambda: is_idle(child.pid))
        child.stdin.close()
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        assert not is_idle(child.pid), "it has ended, and its parent has yet to hear of it"
    assert not is_idle(child.pid), "it is gone"
