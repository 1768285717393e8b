"""Errors that a test leaves in its device's queue.

A kernel runs after the call that queued it has returned. If nothing waits for the kernel, its
error surfaces in a later test, or never.
"""

from __future__ import annotations

import sys
import traceback
from typing import Any

from .journal import incident


def queued_error(device: str) -> dict[str, str] | None:
    """Wait for the devices that this process has used. Returns an incident if one has failed.

    `device` is a device type, such as `cuda`. Its module is looked up now, since a test may have
    registered it.
    """
    torch: Any = sys.modules.get("torch")
    module = getattr(torch, device, None)
    try:
        if hasattr(module, "synchronize") and _is_initialised(module):
            _synchronize(torch, device)
    except NotImplementedError:  # A young backend may define `synchronize` without implementing it.
        return None
    except Exception as error:
        message = "".join(traceback.format_exception_only(type(error), error)).strip()
        where = f"The test had ended, and torch.{device}.synchronize() then raised this error."
        return incident("failure", message, where)
    return None


def _is_initialised(module: Any) -> bool:
    """Whether a test has started the backend. A backend with no `_lazy_init` is always started."""
    if hasattr(module, "is_initialized"):
        return bool(module.is_initialized())
    return bool(getattr(module, "_initialized", not hasattr(module, "_lazy_init")))


def _synchronize(torch: Any, device: str) -> None:
    """Wait for the device. CUDA and ROCm create a context on a device at its first use, and waiting
    counts as a use. So there, only the devices that have a context are waited for."""
    module = getattr(torch, device)
    has_context = getattr(getattr(torch, "_C", None), f"_{device}_hasPrimaryContext", None)
    if has_context is None:
        module.synchronize()
        return
    for index in filter(has_context, range(module.device_count())):
        module.synchronize(index)
