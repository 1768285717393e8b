"""The ways in which a test can fail. Each has a near twin that must not be taken for it."""

import hashlib
import re

TOKEN = "hf_Zq81xW0pLm"
_RANK = (
    "RuntimeError: Process 0 exited with error code 10 and exception:\n"
    'Traceback (most recent call last):\n  File "/src/ranks.py", line <n>, in run\n'
)
_NUMBERS = "AssertionError: <n> != <n>"
_NAME = "AttributeError: module 'torch' has no attribute 'fold'"
_MEMORY = "torch.OutOfMemoryError: out of memory. Tried to allocate <n>.00 GiB"

# Each error has a message for each of its subtests. What stands in <> differs in every attempt.
ERRORS = {
    "numbers": (_NUMBERS,),
    "an inequality": ("AssertionError: <n> not less than <n>",),
    "not close": ("AssertionError: Tensor-likes are not close!\n\nMismatched elements: <n> / <n>",),
    "arrays": ("AssertionError: \nArrays are not equal\n\nMismatched elements: <n> / <n>",),
    "a tolerance": ("AssertionError: \nNot equal to tolerance rtol=1e-07, atol=<n>",),
    "a name": (_NAME,),
    "a longer name": ("AttributeError: module 'torch' has no attribute 'fold_out'",),
    "half": ("RuntimeError: the kernel got float16",),
    "double": ("RuntimeError: the kernel got float64",),
    "a temporary file": ("OSError: /tmp/tmp<name>/weights is not a checkpoint",),
    "a locked file": ("OSError: /tmp/tmp<name>/weights is locked by another process",),
    "a folder on Windows": ("OSError: C:\\Temp Files\\tmp<name>\\kernel.dll is not for this CPU",),
    "only a path": ("FileNotFoundError: /tmp/tmp<name>/<name>",),
    "only a type": ("StopIteration",),
    "a hash": ("CppCompileError: the kernel ck<name><name> does not compile with this target",),
    "a long list": (f"ValueError: the schema lacks {'an argument, ' * 30}and has <n> others",),
    "a session": ("RuntimeError: session <uuid> at <address> has expired",),
    "a secret": (f"PermissionError: the token {TOKEN} was refused in distributed mode",),
    "no kernel": ("NotImplementedError: Could not run 'aten::<op>' with these arguments",),
    "no lowering": ("LoweringError: inductor has no lowering for <op> yet",),
    "two subtests": (_NUMBERS, _NAME),
    "a rank's shape": (f"{_RANK}ValueError: the shard has <n> rows",),
    "a rank's group": (f"{_RANK}ValueError: the group is not initialized",),
    "memory": (_MEMORY,),
}

# What a test says when other workers are in its way.
OUT_OF_MEMORY, NO_PORT = _MEMORY, "OSError: [Errno 98] Address already in use"
TOO_LITTLE_MEMORY, KILLED = "Insufficient device memory", "crash (SIGKILL)"
LACKS = (OUT_OF_MEMORY, NO_PORT, TOO_LITTLE_MEMORY, KILLED)
NO_WORKSPACE = "RuntimeError: cannot find a workspace for the convolution"
"""This is for want of memory too, but does not say so."""

IMPORT_ERROR = "ImportError: cannot import name 'triton'"
LEAK = "RuntimeError: a buffer was never freed"
CRASH, CRASH_AT_EXIT = "crash (SIGSEGV)", "crash (SIGSEGV after the last test)"
TIMEOUT = "timeout (no result after"


def spelt_out(template, op, serial):
    """One message of an error. Each `serial` gives other numbers and other random names."""
    digest = hashlib.md5(str(serial).encode()).hexdigest()
    values = {
        "n": str(2 + int(digest[:3], 16)),
        "name": f"x{digest[:7]}",
        "uuid": "-".join((digest[:8], digest[8:12], digest[12:16], digest[16:20], digest[20:])),
        "address": f"0x7f{digest[:10]}",
        "op": op or "mm",
    }
    return re.sub(r"<(\w+)>", lambda match: values[match[1]], template)
