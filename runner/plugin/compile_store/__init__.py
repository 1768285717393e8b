"""The compile store: what compilers have made, kept under a key of all that they read.

PyTorch's tests need fresh caches, since they count hits and files. So the store lies underneath
those caches. Inductor still traces, lowers and generates its code, and only the compiler's work is
spared. Whatever the store cannot vouch for is compiled as usual.

- `hooks` puts the store between Inductor or Triton and their compilers.
- `cpp` keeps Inductor's objects. `toolchain` and `variables` say what they depend on.
- `headers` and `probes` spare the work that precedes a process's first kernel.
- `triton_kernels` keeps Triton's kernels.
- `items` is the folder, and `tally` counts the hits.

`runner.launch.compile_store` is torchgate's side: it opens the folder, and keeps it to its size.
"""

STORE = "TORCHGATE_STORE_FOLDER"
"""The variable that names the store's folder. It is empty if there is none."""
RUN_FOLDER = "compiles"
"""In the run's private folder: what the processes of one run share, with or without the store."""


class CannotStore(Exception):
    """The store cannot vouch for a compile. A message, if there is one, becomes a note."""
