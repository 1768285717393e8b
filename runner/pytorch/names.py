"""The names of test files. torchgate spells them as paths under `test/`, with `.py`."""

import functools

# Names that run_test.py accepts and that stand for neither a file nor pytest.
NOT_FILES = ("doctests", "test_autoload_enable", "test_autoload_disable")
RUN_PER_BACKEND = (
    "distributed/test_distributed_spawn.py",
    "distributed/algorithms/quantization/test_quantization.py",
)


@functools.lru_cache(maxsize=4096)
def file_name(text: str) -> str:
    """`test_nn.py` for `test_nn`, `test/test_nn.py` or `.\\test\\test_nn.py`; `nn/*` for `nn/`."""
    name = text.strip().replace("\\", "/").removeprefix("./").removeprefix("test/")
    if name.endswith("/"):
        return f"{name}*"
    stem = name.removesuffix(".py")
    if stem in NOT_FILES:
        return stem
    return name if not name or name.endswith("*") else f"{stem}.py"


def runner_name(file: str) -> str:
    """What run_test.py calls the file."""
    return file.removesuffix(".py")


def is_distributed(file: str) -> bool:
    return file.startswith("distributed/")
