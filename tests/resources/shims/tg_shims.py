"""Shims around CPU kernels, which `import torch` loads as it would load a backend.

SHIM_WATCH names kernels whose callers are written to the file SHIM_LOG. SHIM_RAISE and SHIM_SPOIL
name a kernel that is to raise, or to give a wrong value. A shim stands at the last dispatch key
before the device's, so it shares nothing with the recorder of kernels.
"""

import functools
import os
import sys

import torch

_KEYS = torch._C.DispatchKey
_library = torch.library.Library("aten", "IMPL")
_written, _spoiling = set(), []


def load():
    actions = dict.fromkeys(os.environ.get("SHIM_WATCH", "").split(), _watch)
    actions[os.environ.get("SHIM_RAISE")] = _raise
    actions[os.environ.get("SHIM_SPOIL")] = _spoil
    for kernel, overload in overloads():
        if kernel in actions:
            op = getattr(getattr(torch.ops.aten, kernel), overload or "default")
            shim = functools.partial(_shim, actions[kernel], kernel, op)
            _library.impl(op, shim, "BackendSelect", with_keyset=True)


def overloads():
    """Each overload with a CPU kernel, except the factories, which use the shims' key already."""
    registered = torch._C._dispatch_get_registrations_for_dispatch_key
    for name in sorted(set(registered("CPU")) - set(registered("BackendSelect"))):
        if name.startswith("aten::"):
            kernel, _, overload = name.removeprefix("aten::").partition(".")
            yield kernel, overload


def _shim(action, kernel, op, keys, *arguments, **options):
    keys = keys.remove(_KEYS.BackendSelect)
    call = functools.partial(op.redispatch, keys, *_with_tensors(op, arguments), **options)
    return action(kernel, call) if keys.highestPriorityTypeId() == _KEYS.CPU else call()


def _with_tensors(op, arguments):
    """In `x + 1`, the 1 is a tensor to the dispatcher, but comes to a Python kernel as a number."""
    tensors = [value for value in arguments if isinstance(value, torch.Tensor)]
    for value, declared in zip(arguments, op._schema.arguments, strict=False):
        if isinstance(value, (int, float, complex)) and str(declared.type) == "Tensor":
            dtype = torch.result_type(tensors[0], value) if tensors else None
            value = torch.scalar_tensor(value, dtype=dtype)
        yield value


def _watch(kernel, call):
    line = f"{kernel}\t{sys.argv[0]}\t{os.environ.get('PYTEST_CURRENT_TEST', '')}\n"
    if line not in _written:
        _written.add(line)
        descriptor = os.open(os.environ["SHIM_LOG"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        os.write(descriptor, line.encode())
        os.close(descriptor)
    return call()


def _raise(kernel, call):
    raise RuntimeError("the device reports an illegal instruction")


def _spoil(kernel, call):
    result = call()
    first = result[0] if isinstance(result, (tuple, list)) and result else result
    if isinstance(first, bool):
        return not first
    if isinstance(first, torch.Tensor) and not _spoiling:
        _spoiling.append(kernel)  # The next line may call the very same kernel.
        try:
            first.logical_not_() if first.dtype == torch.bool else first.add_(1)
        finally:
            _spoiling.clear()
    return result
