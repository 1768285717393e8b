"""Reading a test's operator and dtype from its own parameters. Its name is never looked at."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import pytest

from ..model.ids import DTYPE_SEPARATOR, TestId

_MOST_DECORATORS = 100


def operator_and_dtype(item: pytest.Item) -> tuple[str, str]:
    """Such as `nn.functional.conv2d` and `float16`. Each is empty if the test has none."""
    op = ""
    dtypes: dict[str, None] = {}
    for value in _parameters(item):
        if names := _dtype_names(value):
            dtypes.update(dict.fromkeys(names))
        elif not op:
            op = _operator_name(value)
    return op, DTYPE_SEPARATOR.join(dtypes)


def inventory(tests: Collection[TestId]) -> dict[str, str]:
    """All operators and dtypes of a file's tests, as the fields of an `Inventory` record."""
    ops = {test.op for test in tests} - {""}
    dtypes: set[str] = set()
    for test in tests:
        dtypes.update(test.dtypes)
    return {"ops": " ".join(sorted(ops)), "dtypes": " ".join(sorted(dtypes))}


def functions_of(item: pytest.Item) -> Iterator[object]:
    """The test's function, and then each function that a decorator has wrapped inside it."""
    function = getattr(item, "function", None)
    for _ in range(_MOST_DECORATORS):
        if function is None:
            return
        yield function
        function = getattr(function, "__wrapped__", None)


def _parameters(item: pytest.Item) -> Iterator[object]:
    """The values that pytest's `parametrize` and PyTorch's own decorators give to the test."""
    if callspec := getattr(item, "callspec", None):
        yield from callspec.params.values()
    # PyTorch makes a function for each case, which holds the case's parameters as the default of
    # its argument `param_kwargs`. Other decorators may have wrapped that function since.
    for function in functions_of(item):
        defaults = getattr(function, "__defaults__", None)
        if defaults and isinstance(defaults[-1], dict) and _takes_param_kwargs(function):
            yield from defaults[-1].values()


def _takes_param_kwargs(function: object) -> bool:
    code = getattr(function, "__code__", None)
    return code is not None and code.co_varnames[code.co_argcount - 1] == "param_kwargs"


def _operator_name(value: object) -> str:
    """The name of an `OpInfo`, with its variant as in `div.floor_rounding`, or of a `ModuleInfo`.

    The classes are known by name, because importing them takes seconds.
    """
    if not any(cls.__name__ in ("OpInfo", "ModuleInfo") for cls in type(value).__mro__):
        return ""
    parts = (getattr(value, "name", ""), getattr(value, "variant_test_name", ""))
    return ".".join(str(part) for part in parts if part)


def _dtype_names(value: object) -> list[str]:
    """The name of a dtype, or the names in a sequence that holds nothing but dtypes."""
    values = value if isinstance(value, (list, tuple)) else [value]
    if not all(type(member).__name__ == "dtype" for member in values):
        return []
    names = map(str, values)  # NumPy has a class of the same name, whose dtypes lack the prefix.
    return [name.removeprefix("torch.") for name in names if name.startswith("torch.")]
