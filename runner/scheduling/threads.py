"""How the tests' idle threads wait.

An OpenMP thread that has run out of work spins for a while, to be ready for more. That pays only
if it has a core to itself. Otherwise it takes the core from a thread that does have work.
"""

from collections.abc import Mapping

from runner.support import system

# The second is for the OpenMP of LLVM and Intel, which otherwise spins for 200 ms.
_PASSIVE = {"OMP_WAIT_POLICY": "PASSIVE", "KMP_BLOCKTIME": "0"}
_CHOICES_OF_THE_USER = (*_PASSIVE, "GOMP_SPINCOUNT", "KMP_LIBRARY")


def wait_policy(variables: Mapping[str, str], workers: int) -> dict[str, str]:
    """What to add to the tests' `variables`. It changes no result, since the number of threads
    stays the same."""
    if any(variables.get(name) for name in _CHOICES_OF_THE_USER):
        return {}
    cores = system.usable_cores()
    # The variable may be a list, with a number for each level of nesting.
    outermost = variables.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    threads = int(outermost) if outermost.isdecimal() else cores
    return dict(_PASSIVE) if threads > 1 and workers * threads > cores else {}
