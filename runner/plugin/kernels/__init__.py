"""The recorder of kernels, as far as it runs beside torch. `runner.operators` does the rest.

A test process and all of its descendants share a folder with two files. In the call table, the
observer of each process ticks the operators that it sees. The list of children says whether each
process that was started has an observer. After each test, the recorder reads both into the journal.
"""

OBSERVER = "TORCHGATE_OBSERVER"
"""The variable that names the compiled observer."""
OBSERVED_TORCH = "TORCHGATE_OBSERVED_TORCH"
"""The variable that names the folder of the torch for which the observer was compiled."""
