"""This system's way to contain a command, to get a stack, and to tell whether a process works."""

import sys

if sys.platform == "win32":
    from runner.support.system.windows import is_idle, print_stack, start_tree
else:
    from runner.support.system.posix import is_idle, print_stack, start_tree

__all__ = ["is_idle", "print_stack", "start_tree"]
