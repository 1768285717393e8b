"""What each simulated test calls, and the notes that the recorder of kernels would write of it."""

from pathlib import Path

from runner.plugin.kernels.listing import listing_digest
from runner.plugin.kernels.sources import checksum

KERNELS = ("aten::empty", "aten::add", "aten::erf", "aten::erfc", "aten::sin", "aten::tan")


def kernels_of(test):
    """Every third test calls `erf` in passing, whatever its name and its parameters say."""
    kernels = {"aten::empty", f"aten::{test.op}"} & set(KERNELS)
    return kernels | {"aten::erf"} if test.number % 3 == 0 else kernels


def note_of_collection(file, variant, ids, owed):
    others = [ids[item] for item in ids if item not in owed]
    return {
        "variant": variant,
        "names": {kernel: number for number, kernel in enumerate(KERNELS)},
        "listing": listing_digest(ids, variant),
        "other_tests": [(test, test.op, test.dtype) for test in others],
        "sources": {f"test/{file.name}": checksum(Path("pytorch/test", file.name))},
        "registered": " ".join(KERNELS),
    }


def note_of_test(key, test):
    numbers = [KERNELS.index(kernel) for kernel in kernels_of(test)]
    return {"variant": key.variant, "test": key.id, "kernels": numbers}
