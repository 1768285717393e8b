"""What takes tests away before pytest can count them, and would otherwise leave no trace."""

from __future__ import annotations

import sys
from collections.abc import Iterator

import pytest


def removals(config: pytest.Config) -> Iterator[str]:
    """A sentence for each such setting of a backend (PyTorch 2.13 on) or a flag (2.14 on)."""
    module = sys.modules.get("torch.testing._internal.common_device_type")
    root = getattr(module, "DeviceTypeTestBase", None)
    if module and hasattr(root, "test_exclusions"):
        for base in module.get_desired_device_type_test_bases(allow_mps=True, allow_xpu=True):
            who = f"the backend's {base.__name__}"
            if classes := getattr(base, "test_exclusions", None):
                yield f"{who}.test_exclusions removes tests from {len(classes):,} test class(es)"
            if (allowed := getattr(base, "op_allowlist", None)) is not None:
                yield f"{who}.op_allowlist removes all but {len(allowed):,} operator(s)"
    if kinds := getattr(config.option, "hw_classification", None):
        yield f"--hw-classification removes the test classes that are not {' or '.join(kinds)}"
